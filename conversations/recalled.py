"""The frame around what a hook injects. It lets projection tell the archive's own words when they come back."""

import re

TAG = "threadark-history"
OPENING = f"<{TAG}>"
CLOSING = f"</{TAG}>"
# Gemini CLI escapes the angle brackets, and adds a frame of its own.
FRAME = re.compile(
    rf"(?:<hook_context>)?(?:<|&lt;){TAG}(?:>|&gt;)\n(?:(?!{TAG}).)*\n(?:<|&lt;)/{TAG}(?:>|&gt;)(?:</hook_context>)?",
    re.DOTALL,
)


def split(text: str) -> tuple[str, list[str]]:
    """Returns a text without what hooks injected into it, and each thing that they did."""
    frames = FRAME.findall(text) if TAG in text else []
    return FRAME.sub("", text).strip() if frames else text, frames
