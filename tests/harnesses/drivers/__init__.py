"""One driver for each harness: its pinned release, how to point it at the mock, and what its tools are called."""

from tests.harnesses.drivers.claude_code import ClaudeCode
from tests.harnesses.drivers.cline import Cline
from tests.harnesses.drivers.codex import Codex
from tests.harnesses.drivers.copilot import Copilot
from tests.harnesses.drivers.gemini_cli import GeminiCli
from tests.harnesses.drivers.kilo import Kilo
from tests.harnesses.drivers.opencode import OpenCode, OpenCode2
from tests.harnesses.drivers.pi import Pi
from tests.harnesses.drivers.qwen import Qwen

DRIVERS = (ClaudeCode, Codex, GeminiCli, OpenCode, OpenCode2, Copilot, Pi, Cline, Qwen, Kilo)
HARNESSES = {driver.name: driver for driver in DRIVERS}
