"""Real transcripts. They belong to other people and stay outside the project, so these tests may be skipped."""

import json
import shutil
from pathlib import Path

import zstandard


def phrases(samples, providers=("claude-code", "codex")):
    for entry in json.loads((samples.home / "expected.json").read_text()):
        for speaker in ("user", "assistant"):
            if entry["provider"] in providers and f"{speaker}_phrase" in entry:
                yield entry["session_id"], speaker, entry[f"{speaker}_phrase"]


def test_the_samples_are_found_counted_and_given_back_after_the_sources_are_gone(samples):
    def quoted_searches():
        return [samples.search(f'"{phrase}"', "--content-type", speaker) for _, speaker, phrase in phrases(samples)]

    samples.ingest("--source", "claude-code")
    samples.ingest("--source", "codex")
    answers = quoted_searches()
    for (session, _, phrase), answer in zip(phrases(samples), answers, strict=True):
        assert session in [result["session_id"] for result in answer["results"]], phrase
    assert (samples.tokens("claude-code"), samples.tokens("codex")) == (290_093, 218_122)
    assert samples.problems() == []

    originals = {}
    for entry in json.loads((samples.home / "expected.json").read_text()):
        if entry["provider"] in ("claude-code", "codex"):
            path = samples.home / entry["path"]
            content = zstandard.open(path).read() if path.suffix == ".zst" else path.read_bytes()
            originals[entry["session_id"]] = path.name.removesuffix(".zst"), content
    for store in (".claude", ".codex"):
        shutil.rmtree(samples.home / store)
    samples.drop_index()
    samples.run("reindex")
    assert quoted_searches() == answers
    for session, original in originals.items():
        files = samples.json("export", session, "--format", "original", "--to", samples.home / "out")["files"]
        assert original in [(Path(file).name, Path(file).read_bytes()) for file in files]


def test_each_harness_names_the_command_that_resumes_its_threads(samples):
    samples.ingest()
    commands = {"amp": "amp threads continue", "gemini-cli": "gemini --resume", "opencode": "opencode --session"}
    for source, command in commands.items():
        thread = samples.search("", "--source", source, "--agents", "exclude")["results"][0]
        assert thread["resume"].endswith(f"{command} {thread['session_id']}")


def test_unquoted_phrases_put_their_thread_in_the_first_three(samples):
    samples.ingest()
    found = [session in samples.found(phrase, "--limit", 3) for session, _, phrase in phrases(samples)]
    assert sum(found) >= 0.95 * len(found)


def test_every_source_gives_its_phrases_with_no_false_alarm_and_a_second_pass_adds_nothing(samples):
    def take_everything():
        samples.ingest()
        samples.ingest(*samples.home.glob("exports/*"), samples.home / "projects/aider")
        return samples.truth()

    truth = take_everything()
    providers = {entry["provider"] for entry in json.loads((samples.home / "expected.json").read_text())}
    for session, speaker, phrase in phrases(samples, providers):
        answer = samples.search(f'"{phrase}"', "--content-type", speaker)
        found = [
            result["source"] if session.startswith("run:") else result["session_id"] for result in answer["results"]
        ]
        assert ("aider" if session.startswith("run:") else session) in found, phrase
        assert answer["notices"] == []
    assert samples.problems() == []
    assert {source["name"] for source in samples.json("status")["sources"]} == providers
    samples.drop_index()
    assert take_everything() == truth
