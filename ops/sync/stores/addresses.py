"""Reads a remote's address. A refusal never repeats it, since the fault may be a password in it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from conversations.lib.errors import UsageError

FORMS = "A remote is a folder, s3://BUCKET/PREFIX or sftp://USER@HOST/PATH."
BUCKET_OPTIONS = ("endpoint", "profile", "region")
NO_KEYS = "Keep keys out of the address: put them in ~/.aws/credentials, and name them with ?profile=NAME."


@dataclass(frozen=True)
class Bucket:
    name: str
    prefix: str  # with no slash at either end
    endpoint: str = ""
    profile: str = ""
    region: str = ""

    def __str__(self) -> str:
        options = {name: value for name in BUCKET_OPTIONS if (value := getattr(self, name))}
        place = f"s3://{self.name}/{quote(self.prefix)}".removesuffix("/")
        return f"{place}?{urlencode(options, safe=':/')}" if options else place


@dataclass(frozen=True)
class SftpFolder:
    user: str
    host: str
    port: int | None
    path: str  # from the user's home folder, unless it starts with a slash

    def __str__(self) -> str:
        user = f"{quote(self.user)}@" if self.user else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = f":{self.port}" if self.port else ""
        path = self.path if self.path.startswith("/") else f"/~/{self.path}"
        return f"sftp://{user}{host}{port}{quote(path)}"


def canonical(address: str) -> str:
    """Returns the one spelling under which a typed address is remembered and shown."""
    place = parse(address)
    return str(_with_variables(place) if isinstance(place, Bucket) else place)


def parse(address: str) -> Path | Bucket | SftpFolder:
    if not address.strip() or re.search(r"[\x00-\x1f\x7f]", address):
        raise UsageError(f"The remote's address is empty, or has a control character. {FORMS}")
    if not re.match(r"[^/]*:", address):
        # Links are not resolved: one that leads to an unmounted disk must still be known by its name.
        return Path(os.path.abspath(os.path.expanduser(address)))  # noqa: PTH100, PTH111
    scheme = address.partition("://")[0].lower()
    if scheme not in ("s3", "sftp"):
        raise UsageError(f"{FORMS} Start a folder's name with ./ if it has a colon.")
    try:
        url = urlsplit(address, allow_fragments=False)
        return _bucket(url) if scheme == "s3" else _sftp_folder(url)
    except ValueError:
        raise UsageError(f"The host or the port in the remote's address is not valid. {FORMS}") from None


def _bucket(url: SplitResult) -> Bucket:
    options = dict(parse_qsl(url.query, keep_blank_values=True))
    if "@" in url.netloc or ":" in url.netloc:
        raise UsageError(f"Only a bucket's name may follow s3://. Name a server with ?endpoint=URL. {NO_KEYS}")
    if not re.fullmatch(r"[A-Za-z0-9._-]+", url.netloc):
        raise UsageError(f"The address does not name a bucket. {FORMS}")
    if not set(options) <= set(BUCKET_OPTIONS):
        raise UsageError(f"A bucket's address takes only the options {', '.join(BUCKET_OPTIONS)}. {NO_KEYS}")
    endpoint = _endpoint(options.pop("endpoint", ""))
    return Bucket(url.netloc, "/".join(filter(None, unquote(url.path).split("/"))), endpoint, **options)


def _endpoint(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^@?#\s/][^@?#\s]*", url):
        raise UsageError(f"The endpoint must be a URL such as https://s3.example.com. {NO_KEYS}")
    return url.rstrip("/")


def _with_variables(bucket: Bucket) -> Bucket:
    """The service has none of this shell's variables, and without them would turn to Amazon's bucket of that name."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    # Keys in variables outrank AWS_PROFILE, but not a profile that is asked for by name.
    profile = "" if os.environ.get("AWS_ACCESS_KEY_ID") else os.environ.get("AWS_PROFILE", "")
    return replace(bucket, endpoint=bucket.endpoint or _endpoint(endpoint), profile=bucket.profile or profile)


def _sftp_folder(url: SplitResult) -> SftpFolder:
    if url.password is not None or url.query:
        raise UsageError("An SFTP address takes no password and no options. Log in with a key: see `man ssh-copy-id`.")
    path = "/" + "/".join(filter(None, unquote(url.path).split("/")))
    if not url.hostname or path in ("/", "/~"):
        raise UsageError("Name a host and a folder, as in sftp://HOST/srv/threadark or sftp://HOST/~/threadark.")
    # Not `hostname`, which is in lower case, since the names in ~/.ssh/config are not.
    host = re.sub(r":\d*$", "", url.netloc.rpartition("@")[2]).strip("[]")
    return SftpFolder(unquote(url.username or ""), host, url.port, path.removeprefix("/~/"))
