"""How far the server reaches. Each setting is a flag of `serve`, or a key under [server] in config.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from conversations.lib import config
from conversations.lib.errors import ArchiveError, UsageError

LOCAL_HOSTS = ("127.0.0.1", "localhost")


@dataclass(frozen=True)
class Exposure:
    host: str = "127.0.0.1"
    public_url: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    behind_proxy: bool = False
    oauth: bool = False
    connector_tools: bool = False

    @classmethod
    def chosen(cls, flags: Mapping[str, Any]) -> "Exposure":
        saved = config.section("server")
        defaults = vars(cls())
        for name, value in saved.items():
            if type(value) is not type(defaults.get(name)):
                valid = ", ".join(f"{name} ({type(default).__name__})" for name, default in defaults.items())
                raise ArchiveError(f"In {config.path()}, {name} under [server] is wrong. The keys are: {valid}.")
        values = defaults | saved | {name: flags[name] for name in defaults if flags.get(name) is not None}
        exposure = replace(cls(**values), public_url=_origin(values["public_url"]))
        exposure._check()
        return exposure

    def _check(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise UsageError("--tls-cert and --tls-key go together.")
        if not self.public_url and (self.host not in LOCAL_HOSTS or self.tls_cert or self.behind_proxy):
            raise UsageError("Serving beyond loopback needs --public-url: the https address that others will use.")
        if self.public_url and not (self.tls_cert or self.behind_proxy):
            raise UsageError(
                "A public URL needs TLS. Give --tls-cert and --tls-key, or --behind-proxy if a proxy or a tunnel "
                "provides it."
            )


def _origin(url: str) -> str:
    """Checks the public URL, and writes it as a browser would write its origin."""
    try:
        parts = urlsplit(url.lower().rstrip("/"))
        is_origin = parts.scheme == "https" and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_origin = False
    if url and not (is_origin and url.lower().rstrip("/") == f"https://{parts.netloc}"):
        raise UsageError("--public-url must be like https://archive.example.org, with no path.")
    return url.lower().rstrip("/").removesuffix(":443")
