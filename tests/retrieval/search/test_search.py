import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.machine import scratch_machine
from tests.transcripts import Claude

CORPUS = {
    "git": ["don't commit with --no-verify", "TODO: fix the auth-flow hook"],
    "cpp": ["port the parser to C++ today", "vitamin c is unrelated"],
    "vitamin": ["plan c, option c and grade c"],
    "camel": [
        "why does handleTokenRefreshError loop?",
        "see parseHTTPHeader and load_user_profile in src/net/retry.py",
    ],
    "accents": ["the café serves crème brûlée", "Zoë wrote the résumé"],
    "chinese": ["我们决定使用Redis缓存来加速登录流程", "数据库迁移已经完成"],
    "japanese": ["認証フローをリファクタリングしました", "데이터베이스를 마이그레이션했습니다"],
    "arabic": ["هذه مَدْرَسَة كبيرة", "افتح الملف"],
    "hebrew": ["זה סֵפֶר טוב"],
    "day": ["आज अच्छा दिन है"],
    "gift": ["उसने दान दिया"],
    "thai": ["ฐานข้อมูลเสียหาย", "⚠️Overheated"],
    "kube": ["the kubernetes authentication dependency broke", "restart the scheduler"],
    "both": ["apples and then pears", "also plums"],
    "apples": ["only apples here"],
}


def build(machine):
    for session, texts in CORPUS.items():
        Claude(session).chat(*texts).save(machine)
    Claude("tool").user("run it").tool("Bash", {"command": "make"}, "ld: ECONNRESET while linking libfoo").save(machine)
    machine.ingest()
    return machine


@pytest.fixture(scope="module")
def archive():
    with scratch_machine() as machine:
        yield build(machine)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        *(
            (query, "git")
            for query in ("don't", "auth-flow", "TODO: fix", "--no-verify", '"auth flow', "auth flow (hook")
        ),
        ("c++", "cpp"),
        *((query, "camel") for query in ("TokenRefresh", "tokenrefresh", "refresh error", "handletokenrefresherror")),
        *((query, "camel") for query in ("http header", "user_profile", "loadUserProfile", "net/retry.py")),
        *((query, "accents") for query in ("cafe creme", "brûlée", "RESUME", "cafe\u0301")),
        *((query, "chinese") for query in ("缓存", "redis", "登录流程", "为什么使用缓存")),
        *((query, "japanese") for query in ("認証", "リファクタ", "데이터베이스")),
        *((query, "arabic") for query in ("مدرسة", "مَدْرَسَة", "المَلَفّ", "المـــلف")),
        *((query, "hebrew") for query in ("ספר", "סֵפֶר")),
        *((query, "thai") for query in ("ข้อมูล", '"overheated"')),
        *((query, "kube") for query in ("authenticat*", "kube*", "kuberentes", "dependancy", "cheduler", "kuber")),
        ("ECONNRESET while linking", "tool"),
    ],
)
def test_the_default_search_finds_it(archive, query, first):
    assert archive.found(query)[0] == first


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("apples AND plums", ["both"]),
        ("apples NOT pears", ["apples"]),
        ("plums OR scheduler", ["both", "kube"]),
        ("plums|scheduler", ["both", "kube"]),
        ("(plums OR scheduler) AND apples", ["both"]),
        ('"then pears" scheduler', ["both"]),
        ('"pears then"', []),
        ('"दिन"', ["day"]),
        ('"दान"', ["gift"]),
        ('"दीन"', []),
        ('"only apples" OR "also plums"', ["apples", "both"]),
        ('apples NOT "only apples"', ["both"]),
    ],
)
def test_operators(archive, query, expected):
    assert sorted(archive.found(query)) == expected


@pytest.mark.parametrize("word", ["缓存", "决定", "迁移", "存来", "缓登"])
def test_chinese_words_agree_with_a_substring_search(archive, word):
    assert archive.found(word) == archive.found(word, "--match", "substring")


def test_substring_finds_symbols_and_the_middle_of_words(archive):
    assert archive.found("ernet", "--match", "substring") == ["kube"]
    assert archive.found("++", "--match", "substring") == ["cpp"]
    assert "match=substring" in archive.search("++")["notices"][0]


@pytest.mark.parametrize(
    ("arguments", "notice"),
    [
        (["kuberentes"], "Searched for 'kubernetes' in place of 'kuberentes'."),
        (["zebra giraffe hippo apples"], "Weak matches"),
        (["xylophone"], "does not hold 'xylophone'"),
        (["apples", "--source", "codex", "--branch", "main"], "Without the filter source, 2 threads would match."),
        (['"pears apples"'], "Without the quotation marks"),
    ],
)
def test_a_poor_answer_says_what_would_help(archive, arguments, notice):
    assert notice in " ".join(archive.search(*arguments)["notices"])


def test_a_good_answer_has_no_notices(archive):
    assert archive.search("what broke the kubernetes authentication?")["notices"] == []


fragments = st.sampled_from(
    [
        *"\"'*|()^:+-{}\\\0 ",
        " OR ",
        " AND ",
        " NOT ",
        "NEAR(",
        "apples",
        "缓",
        "text:",
        " May 31 ",
        "2026-02-30",
        "\ud83d",
        "İ",
    ]
)


@settings(max_examples=400)
@given(
    st.lists(st.one_of(fragments, st.text(max_size=5)), max_size=10).map("".join),
    st.sampled_from(["token", "substring"]),
)
def test_no_string_makes_search_fail(archive, query, match):
    assert len(archive.run("search", "--match", match, "--", query).out) <= 3000


def ranked(machine, query, *transcripts):
    for transcript in transcripts:
        transcript.save(machine)
    Claude("filler").chat(*(f"nothing much {number}" for number in range(20))).save(machine)
    machine.ingest()
    return machine.found(query)


def older(session):
    """The thread that should win is always the older, so that recency cannot be what decided."""
    return Claude(session, "2026-01-10T10:00:00").user("hello there")


def test_prose_ranks_above_tool_calls_and_output(machine):
    noisy = Claude("tools").user("hello there")
    for _ in range(10):
        noisy.tool("Grep", {}, "auth flow decision")
    assert ranked(machine, "auth flow", older("prose").reply("the auth flow is settled"), noisy) == ["prose", "tools"]


def test_close_terms_rank_above_scattered_ones(machine):
    close = older("close").reply("one two three four five retry budget")
    apart = Claude("apart").user("hello there")
    assert ranked(machine, "retry budget", close, apart.reply("budget one two three four five retry")) == [
        "close",
        "apart",
    ]


def test_a_neighbouring_message_lends_its_words(machine):
    padding = ["fine", "good"] * 6
    near = older("near").chat("which queue?", "rabbit, surely", *padding)
    far = Claude("far").user("hello there").chat("which queue?", *padding, "rabbit, surely")
    assert ranked(machine, "queue rabbit", near, far) == ["near", "far"]


def test_work_that_was_done_ranks_above_talk_of_it(machine):
    done = older("done").tool("Bash", {"command": "rotate signing keys"}).reply("rotate the signing keys")
    talked = Claude("talked").user("hello there").tool("Bash", {"command": "ls"})
    talked.reply("rotate the signing keys").reply("yes, rotate the signing keys")
    assert ranked(machine, "rotate signing keys", done, talked) == ["done", "talked"]


def test_what_the_user_typed_ranks_above_a_restating(machine):
    typed = older("typed").user("always squash before merging")
    restated = Claude("restated").user("hello there").reply("always squash before merging")
    assert ranked(machine, "what did I say about squash", typed, restated) == ["typed", "restated"]


def test_a_word_that_frames_the_question_counts_less_than_its_topic(machine):
    framing = Claude("framing").chat("hello there", "the rationale")
    assert ranked(machine, "sharding rationale", older("topic").reply("the sharding"), framing) == ["topic", "framing"]


def test_a_title_counts(machine):
    titled = older("titled").reply("billing").raw(type="ai-title", aiTitle="Billing rewrite")
    assert ranked(machine, "billing", titled, Claude("plain").chat("hello there", "billing")) == ["titled", "plain"]


@pytest.mark.parametrize("date", ["in January", "on 10 Jan 2026", "January 10th, 2026", "2026-01-10", "Jan 2026"])
def test_a_date_in_the_query_counts(machine, date):
    both = older("january").reply("the outage"), Claude("march").chat("hello there", "the outage")
    assert ranked(machine, f"outage {date}", *both) == ["january", "march"]
    assert machine.found("outage") == ["march", "january"]


def test_sub_agents_rank_below_their_equals(machine):
    agent = Claude("x").chat("hello there", "the outage")
    agent.path = f"{agent.folder}/p/subagents/agent-x.jsonl"
    assert ranked(machine, "outage", older("main").reply("the outage"), agent) == ["main", "agent-x"]


def test_what_a_fork_repeats_is_one_hit(machine):
    original = Claude("original").chat("the walrus plan", "agreed")
    fork = original.fork("fork").user("now the narwhal plan")
    assert ranked(machine, "walrus", original, fork) == ["original"]
    assert machine.found("narwhal") == ["fork"]


def test_calls_to_the_archive_are_kept_but_not_ranked(machine):
    asking = Claude("asking").user("look it up")
    asking.tool("mcp__threadark__thread_search", {"query": "walrus"}, "walrus walrus")
    asking.tool("Bash", {"command": "cd x && threadark search walrus"}, "walrus again")
    assert ranked(machine, "walrus", older("said").reply("walrus"), asking) == ["said"]
    assert len(machine.events("asking")) == 5
    assert machine.found("walrus", "--tool-name", "thread_search") == ["asking"]


def test_a_turn_that_only_looked_a_question_up_ranks_below_the_answer(machine):
    question = "when are stale carts purged"
    lookup = ("mcp__threadark__thread_search", {"query": question}, "1 thread")
    asked = Claude("asked").user(question).tool(*lookup).reply("Stale carts are purged nightly, the archive says.")
    worked = Claude("worked").user(question).tool(*lookup).tool("Write", {"file_path": "/srv/shop/a.py", "content": ""})
    answered = older("answered").chat("the table keeps growing", "A job now purges each cart that is stale.")
    assert ranked(machine, question, asked, worked, answered) == ["worked", "answered", "asked"]


def test_a_session_id_puts_its_thread_first(machine):
    session = "0a1b2c3d-1111-4222-8333-444455556666"
    assert ranked(machine, session, older(session), Claude("quoting").user(f"resume {session}")) == [session, "quoting"]
    assert machine.found(session[:8])[0] == machine.found(machine.thread(session)["thread_id"])[0] == session


def test_a_hit_shows_its_date_the_reply_and_the_latest_word(machine):
    transcript = Claude().chat("which cache backend?", "Redis, since we run it already.", "fine", "ok")
    transcript.start = transcript.start.replace(day=9)
    ranked(machine, "cache", transcript.reply("On second thoughts the cache backend should be SQLite, for good."))
    text = machine.run("search", "which cache backend").out
    assert "(2026-03-01, claude-code, shop)" in text
    assert "e400 assistant: Redis, since" in text
    assert "e700 assistant 2026-03-09 (latest): On second thoughts" in text


def test_a_long_phrase_is_found_across_passages_and_shown(machine):
    words = [f"word{number}" for number in range(900)]
    Claude().chat("go", " ".join(words)).save(machine)
    machine.ingest()
    for start in range(100, 160, 3):
        for length in (6, 40):
            (result,) = machine.search(f'"{" ".join(words[start : start + length])}"')["results"]
            assert words[start + 1] in result["hits"][0]["snippet"]


def test_context_lines_and_events(machine):
    Claude().chat("before", "one\ntwo\nthe walrus\nfour\nfive", "after", "last").save(machine)
    machine.ingest()
    (hit,) = machine.search("walrus", "--context-lines", 1, "--context-events", "0:2:text")["results"][0]["hits"]
    assert hit["snippet"] == "two\nthe walrus\nfour"
    assert [event["text"] for event in hit["context"]] == ["last"]
    assert "e300 user: before" in machine.run("search", "walrus", "--context-events", 1).out


def test_eval_scores_a_file_and_fails_under_a_threshold(archive):
    cases = [{"query": "plums", "expected": "both"}, {"query": "plums", "expected": ["kube"], "source": "claude-code"}]
    for content in ("\n".join(map(json.dumps, cases)), "\ufeff" + json.dumps(cases, indent=2).replace("\n", "\r\n")):
        file = archive.write("cases.json", content)
        assert archive.json("eval", file)["metrics"] == dict.fromkeys(
            ["hit@1", "hit@5", "recall@10", "mrr", "ndcg@10"], 0.5
        )
    assert "miss" in archive.run("eval", file, "--fail-under", 0.5).out
    assert "hit@1 is 0.5" in archive.run("eval", file, "--fail-under", "hit@1=0.6", expect=1).err
    assert (
        "query 1: No thread" in archive.run("eval", archive.write("bad", '{"query":"a","expected":"0"}'), expect=1).err
    )
    assert "line 2" in archive.run("eval", archive.write("bad", "{}\n{oops"), expect=1).err
