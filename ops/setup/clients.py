"""The MCP clients that set-up knows, and where each keeps its servers and skills."""

from dataclasses import dataclass
from pathlib import Path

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
    names_transport: bool = False
    reads_skills: bool = False

    @property
    def is_present(self) -> bool:
        return self.folder.is_dir() or self.file.exists()

    @property
    def skill(self) -> Path:
        return self.folder / "skills/threadark/SKILL.md"

    def entry(self, *, ingests: bool) -> formats.ServerEntry:
        flags = ["--ingest"] if ingests else []
        program, *arguments = launch.command("mcp", *flags)
        transport = {"type": "stdio"} if self.names_transport else {}
        return {**transport, "command": program, "args": arguments, "env": launch.environment()}

    def snippet(self, *, ingests: bool) -> str:
        return formats.of(self.file, self.table).snippet(self.entry(ingests=ingests))


def known() -> list[McpClient]:
    machine = discovery.this_machine()

    def application(name: str) -> Path:
        on_macos, on_linux = machine.app_folders(name)
        usual = on_macos if (machine.home / "Library").is_dir() else on_linux
        return next(filter(Path.is_dir, (usual, on_macos, on_linux)), usual)

    claude = machine.folder("CLAUDE_CONFIG_DIR", ".claude")
    codex = machine.folder("CODEX_HOME", ".codex")
    claude_file = machine.folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"
    desktop = application("Claude")
    cursor = machine.home / ".cursor"
    editor = application("Code/User")
    return [
        McpClient("claude-code", "Claude Code", claude, claude_file, names_transport=True, reads_skills=True),
        McpClient("claude-desktop", "Claude Desktop", desktop, desktop / "claude_desktop_config.json"),
        McpClient("codex", "Codex", codex, codex / "config.toml", "mcp_servers", reads_skills=True),
        McpClient("cursor", "Cursor", cursor, cursor / "mcp.json"),
        McpClient("vscode", "VS Code", editor, editor / "mcp.json", "servers", names_transport=True),
    ]
