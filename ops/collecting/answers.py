"""What `work watch` and `work unwatch` answer."""

from dataclasses import dataclass

from conversations.lib.answers import Answer, omitted_if_none
from conversations.plugins import collectors


@dataclass(frozen=True)
class Pairing:
    folder: str
    address: str
    token: str

    def as_text(self) -> str:
        return (
            "In Chrome, open chrome://extensions, turn on Developer mode, and choose Load unpacked with this folder:\n"
            f"  {self.folder}\n"
            "Then give these to the page that opens. The token can only send visits, and is not shown again.\n"
            f"  Address: {self.address}\n"
            f"  Token:   {self.token}"
        )


@dataclass(frozen=True)
class Collectors(Answer, collectors.EnabledCollectors):
    skip_windows: list[str]
    notes: list[str]  # what happens next
    pairing: Pairing | None = omitted_if_none()

    def as_text(self) -> str:
        lines = [f"{name}: {self._state(name)}" for name in collectors.SOURCES]
        if self.skip_windows:
            lines.append(f"windows to skip: {', '.join(self.skip_windows)}")
        lines += self.notes
        if self.pairing:
            lines += ["", self.pairing.as_text()]
        return "\n".join(lines)

    def _state(self, name: str) -> str:
        value = getattr(self, name)
        if not value:
            return "off"
        return ", ".join(value) if name in collectors.IN_DIRECTORIES else "on"
