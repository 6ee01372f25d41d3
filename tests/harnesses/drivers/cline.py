import pexpect

from tests.harnesses.drivers.harness import DUMMY_KEY, TURN_SECONDS, Harness
from tests.harnesses.installs import Package
from tests.harnesses.mock.script import Call

TITLE_OF_A_LOADED_SESSION = "\x1b]0;> "


class Cline(Harness):
    name = "cline"
    source = "cline"
    program = "cline"
    package = Package("cline", "3.0.76")
    session_paths = (".cline/data/sessions", ".cline/data/db")

    def configure(self):
        self.env |= {
            "CLINE_TELEMETRY_DISABLED": "1",
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_DISABLE_CLINE_PASS_NOTICE": "1",
            "CLINE_SESSION_BACKEND_MODE": "local",  # Its hub would outlive the test, and serve the next one.
        }
        url = f"{self.model.url}/v1"
        self.run("auth", "openai-compatible", "--apikey", DUMMY_KEY, "--modelid", "gpt-4.1", "--baseurl", url)

    def turn_arguments(self, prompt, resuming):
        return [*resuming, "--act", "--auto-approve", "true", prompt]

    def run_turn(self, prompt, resuming, directory):
        if not resuming:
            return super().run_turn(prompt, resuming, directory)
        # It resumes only in its terminal interface, and there it ignores a prompt among its arguments.
        last_word = self.model.script[-1].text.split()[-1]
        program = str(self.package.programs / self.program)
        environment = self.env | {"TERM": "xterm-256color"}
        with pexpect.spawn(program, resuming, cwd=directory, env=environment, timeout=TURN_SECONDS) as terminal:
            terminal.expect_exact(TITLE_OF_A_LOADED_SESSION)
            terminal.send(prompt)
            terminal.expect_exact(prompt.split()[-1])
            terminal.send("\r")
            terminal.expect_exact(last_word)
            # The turn may not have ended yet, so the key that quits is pressed until it works.
            for _ in range(TURN_SECONDS):
                if terminal.expect([pexpect.EOF, pexpect.TIMEOUT], timeout=1) == 0:
                    return terminal.before
                terminal.sendcontrol("d")
        raise AssertionError("Cline did not quit")

    def shell(self, command):
        return Call("run_commands", {"commands": [command]})

    def threadark_calls(self, tool, **arguments):
        return [Call(f"threadark__{tool}", arguments)]
