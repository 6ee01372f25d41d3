import tomlkit

from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class Codex(Harness):
    name = "codex"
    source = "codex"
    program = "codex"
    package = Package("@openai/codex", "0.177.3")
    session_paths = (".codex/sessions", ".codex/*.sqlite*")

    def configure(self):
        self.env["MOCK_KEY"] = DUMMY_KEY
        provider = {"name": "Mock", "base_url": f"{self.model.url}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
        settings = {
            "model_provider": "mock",
            "sandbox_mode": "workspace-write",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "model_providers": {"mock": provider},
        }
        self.machine.write(".codex/config.toml", tomlkit.dumps(settings))

    def turn_arguments(self, prompt, resuming):
        return ["exec", *resuming, prompt]

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def threadark_calls(self, tool, **arguments):
        return [Call(tool, arguments, namespace="mcp__threadark")]
