from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class ClaudeCode(Harness):
    name = "claude-code"
    source = "claude-code"
    program = "claude"
    package = Package("@anthropic-ai/claude-code", "2.1.358")
    session_paths = (".claude/projects",)

    def configure(self):
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            # Without these two, a busy machine's first turn starts before the MCP server has.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "120000",
            "MCP_TIMEOUT": "120000",
        }
        self.write_json(".claude/settings.json", {})

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "-p", prompt, "--allowedTools", "Bash", "mcp__threadark"]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"mcp__threadark__{tool}", arguments)]
