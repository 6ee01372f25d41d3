"""Presses Tab in each real shell. Threadark is a stand-in there, which shows that a Tab never starts it."""

import shutil

import pytest

from tests.programs import stand_in
from tests.terminal import TAB, Terminal

# Where the docs save the script, and how the shell is then started.
SHELLS = {
    "bash": (".local/share/bash-completion/completions/threadark", ["--rcfile", ".bashrc"]),
    "zsh": (".zfunc/_threadark", ["--no-globalrcs"]),
    "fish": (".config/fish/completions/threadark.fish", ["--private"]),
}
COMPLETIONS = {
    "hando": "handoff",
    "search --exclude-c": "search --exclude-content-type",
    "search walrus --sort ne": "search walrus --sort newest",
    "search --source claude-c": "search --source claude-code",
    "work commi": "work commitments",
    "work list --state sta": "work list --state stale",
    "memory add inci": "memory add incident",
    "service resta": "service restart",
    "ingest first walr": "ingest first walrus.jsonl",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_verbs_actions_flags_choices_and_files(machine, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script, flags = SHELLS[shell]
    machine.write(script, machine.run("completion", shell).out)
    machine.write(".bashrc", f"source ~/{script}; PS1='ready '")
    machine.write(".zshrc", "fpath=(~/.zfunc $fpath); autoload -Uz compinit; compinit -u; PS1='ready '")
    machine.write(".config/fish/config.fish", "function fish_prompt; echo 'ready '; end")
    for folder in (".local/share", ".cache"):  # Without it, fish reads every manual page in the background.
        (machine.home / folder / "fish/generated_completions").mkdir(parents=True)
    machine.write("walrus.jsonl", "")
    stand_in(machine, "threadark", 'echo "$*" >> "$HOME/ran"; echo "[$*]"')
    with Terminal(machine, [shell, *flags]) as terminal:
        terminal.shows("ready")
        for typed, completed in COMPLETIONS.items():
            terminal.type(f"threadark {typed}{TAB}\r")
            terminal.shows(f"[{completed}]")
    assert (machine.home / "ran").read_text().splitlines() == list(COMPLETIONS.values())
