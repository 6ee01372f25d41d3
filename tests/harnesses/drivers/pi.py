from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class Pi(Harness):
    name = "pi"
    source = "pi"
    program = "pi"
    package = Package("@earendil-works/pi-coding-agent", "1.11.0")
    session_paths = (".pi/agent/sessions",)

    def configure(self):
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "api": "openai-completions",
            "apiKey": DUMMY_KEY,
            "models": [{"id": "gpt-4.1"}],
        }
        self.write_json(".pi/agent/models.json", {"providers": {"mock": provider}})
        self.write_json(".pi/agent/settings.json", {"defaultTools": ["+tool_search"]})

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "--model", "mock/gpt-4.1", "--print", prompt]

    def shell(self, command):
        return Call("bash", {"command": command})

    def threadark_calls(self, tool, **arguments):
        # A first prompt waits only ten seconds for a server, which is too few on a busy machine. A search waits longer.
        return [Call("tool_search", {"query": tool}), Call(f"mcp__threadark__{tool}", arguments)]
