from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class Qwen(Harness):
    name = "qwen"
    source = "qwen"
    has_setup = False
    program = "qwen"
    package = Package("@qwen-code/qwen-code", "0.24.4")
    session_paths = (".qwen/projects/*/chats",)

    def configure(self):
        self.env |= {"OPENAI_API_KEY": DUMMY_KEY, "OPENAI_BASE_URL": f"{self.model.url}/v1", "OPENAI_MODEL": "gpt-4.1"}
        settings = {
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "telemetry": {"enabled": False},
        }
        self.write_json(".qwen/settings.json", settings)

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "--yolo", "--prompt", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"mcp__threadark__{tool}", arguments)]
