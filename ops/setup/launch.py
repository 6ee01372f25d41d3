"""How another program starts this Threadark on this archive. It has neither the shell's PATH nor its variables."""

import os
import sys
from pathlib import Path

from conversations.lib import home

PATH_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "CURSOR_CONFIG_DIR",
    "GEMINI_CLI_HOME",
    "GOOSE_PATH_ROOT",
    "GROK_HOME",
    "KIRO_HOME",
    "CLINE_DIR",
    "CLINE_DATA_DIR",
    "CLINE_SESSION_DATA_DIR",
    "OMP_CODING_AGENT_DIR",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "QWEN_HOME",
    "QWEN_RUNTIME_DIR",
    "VIBE_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
)
# The first three may be paths too, but not relative to the working directory.
OTHER_VARIABLES = (
    "AIDER_CHAT_HISTORY_FILE",
    "KILO_DB",
    "OPENCODE_DB",
    "THREADARK_SEMANTIC",
    "THREADARK_MODEL",
    "THREADARK_RERANKER",
    "HF_HUB_OFFLINE",
    "PYTHON_KEYRING_BACKEND",
)


def command(*arguments: str) -> list[str]:
    script = Path(sys.executable).with_name("threadark")
    return [str(script), *arguments] if script.is_file() else [sys.executable, "-m", "archive_project", *arguments]


def environment() -> dict[str, str]:
    paths = {name: os.environ[name] for name in PATH_VARIABLES if os.environ.get(name)}
    return {
        "THREADARK_HOME": str(home.folder()),
        **{name: str(Path(value).expanduser().absolute()) for name, value in paths.items()},
        **{name: os.environ[name] for name in OTHER_VARIABLES if os.environ.get(name)},
    }
