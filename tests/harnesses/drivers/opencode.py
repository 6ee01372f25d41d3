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
