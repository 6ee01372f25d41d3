"""X11 and Wayland."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from conversations.provider import SourceError, as_dict, as_str, dicts, loads
from ingest.collectors.desktop.programs import UNWANTED_TYPES, Desktop, NoAnswerError, ProgramFailedError, Window

TEXT_TYPES = ("text/plain;charset=utf-8", "UTF8_STRING", "text/plain")
REFUSAL_SECONDS = 0.5  # within which wl-paste gives up on a compositor that does not let it watch


class _Linux(Desktop):
    """The application that copied holds the clipboard, and is asked for its types and then for one of them."""

    last_text = ""

    @abstractmethod
    def _types(self) -> list[str]: ...

    @abstractmethod
    def _content(self, content_type: str) -> str: ...

    def copied_text(self) -> str:
        try:
            text = self._text()
            # A password may have been copied between the two questions, so a new text must be given twice.
            if text != self.last_text and text != self._text():
                return ""
        except ProgramFailedError:
            return ""  # That is how both programs say that nothing is copied.
        self.last_text = text
        return text

    def _text(self) -> str:
        types = self._types()
        text_type = next((name for name in TEXT_TYPES if name in types), None)
        return self._content(text_type) if text_type and UNWANTED_TYPES.isdisjoint(types) else ""


class X11(_Linux):
    def check_clipboard(self) -> None:
        self.require("xclip", "the package xclip")
        try:
            self._types()
        except ProgramFailedError as error:
            if "open display" in str(error):
                raise

    def _types(self) -> list[str]:
        return self._content("TARGETS").splitlines()

    def _content(self, content_type: str) -> str:
        return self.run("xclip", "-selection", "clipboard", "-out", "-target", content_type)

    def check_windows(self) -> None:
        self.require("xprop", "the package x11-utils or xprop")
        if "window id" not in self.run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK"):
            raise SourceError("no window manager says which window is active")

    def active_window(self) -> Window | None:
        active = re.search(r"# (0x[0-9a-f]+)", self.run("xprop", "-root", "_NET_ACTIVE_WINDOW"))
        if not active or active[1] == "0x0":
            return None
        try:
            listing = self.run(
                "xprop", "-notype", "-id", active[1], "WM_CLASS", "WM_WINDOW_ROLE", "_NET_WM_NAME", "WM_NAME"
            )
        except ProgramFailedError:
            return None  # It has just been closed.
        values = {name: _strings(value) for name, value in re.findall(r"^(\w+) = (.*)$", listing, re.M)}
        if not (classes := values.get("WM_CLASS")):
            return None
        titles = values.get("_NET_WM_NAME") or values.get("WM_NAME") or [""]
        return Window(classes[-1], titles[0], role=" ".join([classes[0], *values.get("WM_WINDOW_ROLE", [])]))


def _strings(listed: str) -> list[str]:
    """xprop quotes each string, and escapes as C does."""

    def unescaped(match: re.Match[str]) -> str:
        return match[1] if match[1] in '"\\' else " "

    return [re.sub(r"\\([0-7]{3}|.)", unescaped, text) for text in re.findall(r'"((?:[^"\\]|\\.)*)"', listed)]


class Wayland(_Linux):
    def check_clipboard(self) -> None:
        self.require("wl-paste", "the package wl-clipboard")
        # Where it may not watch, as under GNOME, wl-paste would take the keyboard's focus at every look.
        with suppress(NoAnswerError):
            self.run("wl-paste", "--type", "application/x-nothing", "--watch", "true", timeout=REFUSAL_SECONDS)

    def _types(self) -> list[str]:
        return self.run("wl-paste", "--list-types").splitlines()

    def _content(self, content_type: str) -> str:
        return self.run("wl-paste", "--no-newline", "--type", content_type)

    def active_window(self) -> Window | None:
        if self.environment.get("SWAYSOCK"):
            return self._in_sway()
        if self.environment.get("HYPRLAND_INSTANCE_SIGNATURE"):
            return self._in_hyprland()
        raise SourceError("under Wayland, only Sway and Hyprland tell other programs which window is active")

    def _in_sway(self) -> Window | None:
        self.require("swaymsg", "Sway")
        for node in _nodes(as_dict(loads(self.run("swaymsg", "--raw", "--type", "get_tree")))):
            in_x11 = as_dict(node.get("window_properties"))
            if node.get("focused") and (application := as_str(node.get("app_id") or in_x11.get("class"))):
                return Window(application, as_str(node.get("name")), as_str(in_x11.get("window_role")))
        return None

    def _in_hyprland(self) -> Window | None:
        self.require("hyprctl", "Hyprland")
        window = as_dict(loads(self.run("hyprctl", "-j", "activewindow")))
        return Window(as_str(window["class"]), as_str(window.get("title"))) if window.get("class") else None


def _nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in [*dicts(node.get("nodes")), *dicts(node.get("floating_nodes"))]:
        yield from _nodes(child)
