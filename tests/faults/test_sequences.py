"""A few of the random sequences that `make sequences` plays, and proof that their rules notice a broken product."""

import pytest

from tests.faults.sequences import running
from tests.faults.sequences.world import Computer
from tests.transcripts import Claude

# For each rule: the function to disable, and the steps that must then break the rule.
SABOTAGE = {
    "A command destroyed the laptop's last copy": (
        "conversations.index.rescue.holdings.save",
        ["laptop delete_source oak", "laptop delete_log oak", "laptop reindex"],
    ),
    "A command destroyed the desktop's last copy": (
        "ops.forgetting.grace._period",
        ["laptop delete_source oak", "desktop merge laptop", "laptop forget oak", "desktop merge laptop"],
    ),
    "A surviving copy was not found": ("ops.merging.logs.copy_log", []),
    "Something forgotten is in the archive": ("ops.forgetting.erasure._remove", ["laptop forget oak"]),
    "Something forgotten is in a backup": (
        "ops.forgetting.backups.erase_forgotten",
        ["laptop backup", "laptop forget oak"],
    ),
    "Something forgotten is shown": ("ops.forgetting.forget._sweep", ["laptop forget oak"]),
    "Syncing left something off the remote": ("ops.sync.sending.Sender._send_log", ["laptop sync"]),
    "Syncing did not bring what is on the remote": ("ops.sync.receiving.RemoteOffer.choose_logs", ["laptop sync"]),
    "Something erased is in the machine's objects": (
        "ops.sync.uploading.Uploader._remove_unlisted",
        ["laptop sync", "laptop forget oak", "laptop sync"],
    ),
    "Something forgotten stays on the remote": (
        "ops.sync.retiring.remove",
        ["laptop backup", "laptop sync", "laptop restore", "laptop forget oak"],
    ),
}


@pytest.mark.parametrize("seed", range(2))
def test_a_random_sequence_loses_nothing_and_brings_nothing_back(seed):
    sequence = running.draw(seed)
    if failure := running.failure_of(sequence):
        pytest.fail(running.report(*running.shorten(sequence, failure)), pytrace=False)


@pytest.mark.parametrize("rule", SABOTAGE)
def test_a_rule_notices_a_product_that_breaks_it(rule, monkeypatch):
    function, steps = SABOTAGE[rule]
    monkeypatch.setattr(function, lambda *arguments, **options: 0)
    failure = running.failure_of(["laptop say_and_ingest oak word0001", *steps])
    assert failure.rule == rule


def test_planted_words_are_seen_by_reading_and_by_searching(tmp_path):
    with Computer(tmp_path) as computer:
        transcript = Claude("oak")
        transcript.user("remember word0001 please")
        transcript.save(computer)
        computer.ingest()
        computer.run("note", "oak", "noted word0002 here")
        computer.look()
        assert computer.shown == {"word0001", "word0002"}
        assert computer.searchable() == {"word0001", "word0002"}
