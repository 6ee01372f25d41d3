import json

from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class OpenCode(Harness):
    name = "opencode"
    source = "opencode"
    program = "opencode"
    package = Package("opencode-ai", "1.19.5")
    session_paths = (".local/share/opencode/opencode*.db*",)

    def configure(self):
        self.env |= {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"gpt-4.1": {}},
        }
        self.write_json(".config/opencode/opencode.json", {"model": "mock/gpt-4.1", "provider": {"mock": provider}})

    def turn_arguments(self, prompt, resuming):
        # It puts quotes around any argument that has a space.
        return ["run", *resuming, *prompt.split()]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"threadark_{tool}", arguments)]


class OpenCode2(OpenCode):
    name = "opencode-2"
    package = Package("@opencode/cli", "2.2.5")

    def turn_arguments(self, prompt, resuming):
        # Its background service would outlive the test.
        return [*super().turn_arguments(prompt, resuming), "--standalone", "--auto"]

    def shell(self, command):
        return Call("shell", {"command": command})

    def threadark_calls(self, tool, **arguments):
        # It offers MCP tools to scripts, and does not wait for a server that is still starting.
        script = f"return await tools.threadark.{tool}({json.dumps(arguments)})"
        return [self.shell("sleep 30"), Call("execute", {"code": script})]
