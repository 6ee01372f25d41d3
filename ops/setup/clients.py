"""The MCP clients that set-up knows, and where each keeps its servers and skills."""

from dataclasses import dataclass, field
from pathlib import Path

from conversations.provider import Machine
from ingest import discovery
from ops.setup import formats, launch

SKILL = Path(__file__).with_name("SKILL.md")


@dataclass(frozen=True)
class McpClient:
    name: str
    title: str
    folder: Path
    file: Path
    table: str = "mcpServers"
    options: formats.ServerEntry = field(default_factory=dict)  # What its entry needs besides the command.
    reads_skills: bool = False

    @property
    def is_present(self) -> bool:
        return self.folder.is_dir() or self.file.exists()

    @property
    def skill(self) -> Path:
        return self.folder / "skills/threadark/SKILL.md"

    def entry(self, *, ingests: bool) -> formats.ServerEntry:
        flags = ["--ingest"] if ingests else []
        return self.options | self._launch(launch.command("mcp", *flags))

    def snippet(self, *, ingests: bool) -> str:
        return formats.of(self.file, self.table).snippet(self.entry(ingests=ingests))

    def _launch(self, command: list[str]) -> formats.ServerEntry:
        program, *arguments = command
        return {"command": program, "args": arguments, "env": launch.environment()}


class OpenCodeClient(McpClient):
    def _launch(self, command: list[str]) -> formats.ServerEntry:
        return {"command": command, "environment": launch.environment()}


def known() -> list[McpClient]:
    machine = discovery.this_machine()
    claude = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    claude_file = machine.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    desktop = _application_folder(machine, "Claude")
    codex = machine.folder("CODEX_HOME", ".codex")
    cursor = machine.home / ".cursor"
    editor = _application_folder(machine, "Code/User")
    gemini = machine.folder("GEMINI_CLI_HOME", "") / ".gemini"
    opencode = machine.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    copilot = machine.folder("COPILOT_HOME", ".copilot")
    pi = machine.folder("PI_CODING_AGENT_DIR", ".pi/agent")
    cline = _cline_folder(machine)
    return [
        McpClient("claude-code", "Claude Code", claude, claude_file, options={"type": "stdio"}, reads_skills=True),
        McpClient("claude-desktop", "Claude Desktop", desktop, desktop / "claude_desktop_config.json"),
        McpClient(
            "codex",
            "Codex",
            codex,
            codex / "config.toml",
            table="mcp_servers",
            # Codex starts a turn without the tools of a server that is still starting, unless it is required.
            options={"required": True, "startup_timeout_sec": 60},
            reads_skills=True,
        ),
        McpClient("cursor", "Cursor", cursor, cursor / "mcp.json"),
        McpClient("vscode", "VS Code", editor, editor / "mcp.json", table="servers", options={"type": "stdio"}),
        McpClient("gemini-cli", "Gemini CLI", gemini, gemini / "settings.json"),
        OpenCodeClient(
            "opencode", "OpenCode", opencode, opencode / "opencode.json", table="mcp", options={"type": "local"}
        ),
        McpClient(
            "copilot", "Copilot CLI", copilot, copilot / "mcp-config.json", options={"type": "stdio", "tools": ["*"]}
        ),
        # Pi would otherwise offer the tools only to scripts.
        McpClient("pi", "Pi", pi, pi / "mcp.json", options={"exposure": "direct"}),
        # Without a timeout of its own, a server gets only a few seconds to start.
        McpClient("cline", "Cline CLI", cline, cline / "settings/cline_mcp_settings.json", options={"timeout": 60}),
    ]


def _application_folder(machine: Machine, name: str) -> Path:
    on_macos, on_linux = machine.app_folders(name)
    usual = on_macos if (machine.home / "Library").is_dir() else on_linux
    return next(filter(Path.is_dir, (usual, on_macos, on_linux)), usual)


def _cline_folder(machine: Machine) -> Path:
    if machine.env.get("CLINE_DATA_DIR"):
        return machine.folder("CLINE_DATA_DIR", "")
    return machine.folder("CLINE_DIR", ".cline") / "data"
