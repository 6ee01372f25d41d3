from tests.harnesses.drivers.harness import DUMMY_KEY, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call


class GeminiCli(Harness):
    name = "gemini-cli"
    source = "gemini-cli"
    program = "gemini"
    package = Package("@google/gemini-cli", "0.72.0")
    session_paths = (".gemini/tmp/*/chats",)

    def configure(self):
        self.env |= {"GEMINI_API_KEY": DUMMY_KEY, "GOOGLE_GEMINI_BASE_URL": self.model.url}
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "telemetry": {"enabled": False},
        }
        self.write_json(".gemini/settings.json", settings)

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "--model", "gemini-2.5-pro", "--yolo", "--prompt", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"mcp_threadark_{tool}", arguments)]
