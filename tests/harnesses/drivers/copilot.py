from tests.harnesses.drivers.harness import Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class Copilot(Harness):
    name = "copilot"
    source = "copilot"
    program = "copilot"
    package = Package("@github/copilot", "1.0.102")
    session_paths = (".copilot/session-state", ".copilot/session-store.db*")

    def configure(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_AUTO_UPDATE": "false",
        }
        self.write_json(".copilot/settings.json", {})

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "--allow-all-tools", "--prompt", prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"threadark-{tool}", arguments)]
