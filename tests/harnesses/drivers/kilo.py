from tests.harnesses.drivers.harness import DUMMY_KEY
from tests.harnesses.drivers.opencode import OpenCode
from tests.harnesses.installs import Package


class Kilo(OpenCode):
    name = "kilo"
    source = "kilo"
    has_setup = False
    program = "kilo"
    package = Package("@kilocode/cli", "7.7.7")
    session_paths = (".local/share/kilo/kilo*.db*",)

    def configure(self):
        self.env |= {"KILO_DISABLE_AUTOUPDATE": "1", "KILO_DISABLE_MODELS_FETCH": "1", "KILO_TELEMETRY_LEVEL": "off"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": DUMMY_KEY},
            "models": {"gpt-4.1": {}},
        }
        settings = {"model": "mock/gpt-4.1", "provider": {"mock": provider}, "permission": {"bash": "allow"}}
        self.write_json(".config/kilo/kilo.json", settings)
