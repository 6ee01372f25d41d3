"""Secrets that are known by where they stand: in a URL, a header, a well-known command or a file of credentials."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from conversations.masking import names, values
from conversations.masking.patterns import LINE_NUMBER, QUOTE, Span, compiled, places_of

MAX_COOKIES = 350  # characters from the header's name to the last cookie's value


def _is_literal(value: str) -> bool:
    return not values.is_placeholder(value[: values.SAMPLE])


def _is_made_up(value: str) -> bool:
    sample = value[: values.SAMPLE]
    return values.is_made_up(sample) and not values.is_stand_in(sample)


def _is_random(value: str) -> bool:
    return values.is_random(value[: values.SAMPLE])


def _is_credential(value: str) -> bool:
    is_base64 = len(value) % 4 == 0 and value.endswith("=")
    return is_base64 or (_is_made_up(value) and not values.is_expression(value[: values.SAMPLE]))


@dataclass(frozen=True)
class Rule:
    hints: tuple[str, ...]  # In lower case. Every match holds one, and looking for those is far quicker.
    pattern: str  # Its last group is the secret.
    is_secret: Callable[[str], bool] = _is_literal
    needs: str = ""  # Every match holds this too.


_ARGUMENT = r"""(?:\\?'([^'\n]{3,200})'|\\?"([^"\\\n]{3,200})\\?"|([^\s"'`\\-][^\s"'`\\]{2,}))"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,250}?"
_SQL_STRING = r"\\?['\"]([^'\"\\\n]{3,200})\\?['\"]"

_PORT_AND_PATH = r"\d{1,5}(?:[?#,]|\\n)|(?:\d{2,4}|[$<{%][\w{}]{1,40}>?)/|\d{5}/[a-z/]{0,100}@"
_NETRC_GAP = rf"(?>\s|\\n){{1,20}}+(?:{LINE_NUMBER}\s{{0,8}})?"


def _option(program: str, option: str) -> str:
    return rf"(?:{program})(?= ){_SAME_COMMAND} (?:{option})(?!\d{{1,5}}:\d){_ARGUMENT}"


RULES = [
    # URLs and connection strings. A password may hold `@` and `/`, so it runs to the last `@` before the host.
    Rule(
        ("://",),
        rf"""://[^\s/:"'`\[?#<>]{{0,100}}+:(?!{_PORT_AND_PATH})([^\s"'`]{{1,200}}?)"""
        r"""@(?=[\w\[/$<{])(?![^\s/@"'`,?]{0,100}+@)""",
        needs="@",
    ),
    Rule(("://",), r"://([\w-]{20,200}+)(?::(?:x-oauth-basic)?)?@", _is_random, needs="@"),
    Rule(("@tcp(", "@unix("), r"\w:([^\s:\"'`]{3,100})@(?:tcp|unix)\("),
    Rule(("jdbc:oracle", "sqlplus"), r"(?:jdbc:oracle:\w{1,8}:|sqlplus )\w{1,60}/([^\s@]{3,100})@"),
    Rule(("hooks.slack.com",), r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    Rule(("/api/webhooks/",), r"/api/webhooks/\d{1,30}/([\w-]{20,})"),
    Rule(("incomingwebhook/",), r"IncomingWebhook/([\w/-]{20,})"),
    Rule(("sig=", "signature=", "appid="), r"[?&;-](?:sig|[Ss]ignature|appid)=([\w%+/=~-]{16,})", _is_random),
    # Headers
    Rule(("bearer",), r"(?:[Bb]earer|BEARER)(?: {1,4}|%20)([\w.~+/|-]{12,}=*)", _is_made_up),
    Rule(
        ("authorization",),
        rf"(?i:authorization){QUOTE}?\]? ?[:=,][ \[]{{0,4}}{QUOTE}?(?:[A-Za-z-]{{3,12}} {{1,4}})?([\w.~+/:-]{{8,}}=*)",
        _is_credential,
    ),
    Rule(
        ("sessionid=", "sessid=", "session=", ".sid="),
        r"(?:sessionid|SESS(?:ION)?ID|(?<=[_\"'])session|\.sid)=([\w%.+/:-]{16,}=*)",
        _is_random,
    ),
    # Commands
    Rule(
        ("curl",),
        rf"curl\b{_SAME_COMMAND}\s(?:-[a-zA-Z]{{0,4}}u ?|--(?:proxy-)?user[ =]){QUOTE}?"
        r"""[^\s:"']{0,100}+:([^\s"'`\\]{3,})""",
    ),
    Rule(("curl",), rf"""curl\b{_SAME_COMMAND}\s(?:-u|--user) {QUOTE}?([\w-]{{16,200}}+):(?!\w)""", _is_random),
    Rule(("mysql", "mariadb"), _option(r"(?:mysql|mariadb)\w{0,8}", "-p")),
    Rule((" login",), _option("(?:docker|podman|az|oc|registry) login", "-p ")),
    Rule(("mongo",), _option("mongo(?:sh|dump|restore)?(?= -| mongodb)", "-p ")),
    Rule(("redis-cli",), _option("redis-cli", "-a |AUTH ")),
    Rule(("sqlcmd", "zip -"), _option("sqlcmd|zip(?= -)", "-P ?")),
    Rule(("ldap",), _option("ldap(?:search|add|modify|delete|whoami)", "-w ")),
    Rule(("smbclient",), _option("smbclient", r"-U [\w./\\]{1,60}%")),
    Rule(("vault login ",), rf"vault login {_ARGUMENT}", _is_random),
    Rule(("sshpass",), rf"sshpass -p ?{_ARGUMENT}"),
    Rule(("htpasswd",), rf"htpasswd -[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}} \S{{1,100}} \S{{1,60}} {_ARGUMENT}"),
    Rule((" pass:",), rf"-pass(?:in|out|word)? pass:{_ARGUMENT}"),
    Rule(("chpasswd",), rf"""\w:([^\s:"']{{3,100}}+){QUOTE}? ?\| ?(?:sudo )?chpasswd"""),
    Rule(
        ("-stdin", "--with-token", "sudo -s"),
        rf"echo (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,120}}(?:--password-stdin|--with-token))",
    ),
    Rule(("securestring",), rf"ConvertTo-SecureString (?:-String )?{_SQL_STRING}"),
    # Code
    Rule(("identified ",), rf"(?i:identified (?:with \w{{1,40}} )?by) {_SQL_STRING}"),
    Rule(("password '",), rf"(?:PASSWORD|(?:with|login|encrypted) password) {_SQL_STRING}"),
    Rule(("auth(", "auth=(", ".login("), rf"""(?:[Aa]uth=?|\.login)\(\\?["'][^"'\n]{{1,100}}["'], ?{_SQL_STRING}\)"""),
    Rule(("jwt.",), rf"jwt\.(?:sign|verify|encode|decode)\((?:\w{{1,40}}|\{{[^{{}}\n]{{0,100}}\}}), ?{_SQL_STRING}"),
    Rule(
        ('"value"',),
        r'"value": ?"([^"\s]{4,200}+)",\s{0,40}"(?:name|key)": ?"\w{0,40}(?i:password|secret|_token|api_?key)"',
    ),
    # redis.conf, .netrc and .pgpass
    Rule(("requirepass", "masterauth"), rf"(?:^|--)(?:requirepass|masterauth) {_ARGUMENT}"),
    Rule(
        ("machine ", "default login"),
        rf"(?:machine [\w.-]{{1,100}}+|default){_NETRC_GAP}login \S{{1,100}}?{_NETRC_GAP}password {_ARGUMENT}",
    ),
    Rule(
        (":543", ":643", ":*:"),
        r"(?<![\w.*:/-])[\w.*-]{1,100}+:(?:[56]43\d|\*):(?:[A-Za-z_][\w-]{0,60}|\*):[\w.@*-]{1,60}:([^\s\"'`]{3,})",
    ),
]
# Several hints hold each of these, so a text that lacks it is spared the search for them all.
_SHARED_PARTS = ("pass", "auth", "login", "sess", "sql", "hook", "sig", "@", "43")


def _hints_by_part() -> dict[str, list[tuple[str, Rule]]]:
    groups = defaultdict(list)
    for rule in RULES:
        for hint in rule.hints:
            groups[next((part for part in _SHARED_PARTS if part in hint), hint)].append((hint, rule))
    return dict(groups)


_HINTED = _hints_by_part()


def find(text: str, lower: str) -> Iterator[Span]:
    hinted = [entry for part in _HINTED if part in lower for entry in _HINTED[part]]
    for rule in {rule for hint, rule in hinted if hint in lower and rule.needs in lower}:
        yield from _matches(rule, text)
    if "cookie" in lower:
        yield from _cookies(text, lower)


def _matches(rule: Rule, text: str) -> Iterator[Span]:
    for match in compiled(rule.pattern).finditer(text):
        group = match.lastindex or 0
        if rule.is_secret(match[group]):
            yield match.span(group)


def _cookies(text: str, lower: str) -> Iterator[Span]:
    """Most cookies hold preferences, so only a random value, or one with a telltale name, is masked."""
    position = 0
    for place in places_of("cookie", lower):
        header = compiled(rf"cookie{QUOTE}?(?:: ?| = | (?={QUOTE})){QUOTE}?").match(lower, place)
        if not header or place < position:
            continue
        position = header.end()
        while position < place + MAX_COOKIES and (
            cookie := compiled(r"""([\w.-]{1,60})=([^\s;"'`\\]*)(?:; ?)?""").match(text, position)
        ):
            is_telltale = "sess" in cookie[1].lower() or names.kind_of(cookie[1]) is not None
            if _is_literal(cookie[2]) and (_is_random(cookie[2]) or (is_telltale and _is_made_up(cookie[2]))):
                yield cookie.span(2)
            position = cookie.end()
