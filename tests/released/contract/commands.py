"""The exit codes and the JSON of real commands, run one after another on a small history."""

import json
import shlex

from tests.released.contract.shapes import fields_of
from tests.transcripts import Claude, Codex, jsonl

# A word in capitals stands for one of the examples that `write_history` returns.
COMMANDS = """
    ingest
    ingest --source nowhere
    ingest missing.jsonl
    sources
    sources coverage
    sources exclude /srv/secret
    sources include /srv/secret
    sources disable amp
    sources enable amp
    search queue
    search rabbitmq --context-events 1
    search
    search nothing-like-it
    search --path jobs.py
    search --sort sideways
    search --no-such-flag
    read s1 --mode full
    read s1 --limit 1
    read s1 --summary files
    read s1 --summary notes
    read no-such-thread
    read
    stats
    stats --by project
    stats --by colour
    eval QUERIES
    eval missing.json
    handoff s1
    resume s1
    resume s1 --restore
    export s1 --format json
    export s1 --format original --to EXPORTS
    export s1 --format markdown --to EXPORTS
    export s1 --format pdf
    note s1
    note s1 --tag queues
    note no-such-thread text
    memory add incident "The queue filled up" --project /srv/shop
    memory add rumour "Nothing"
    memory edit MEMORY --if-version 1 --body "Ops runs it"
    memory edit MEMORY --if-version 1 --body "An edit that comes too late"
    memory link OTHER about MEMORY
    memory show MEMORY
    memory show no-such-memory
    memory search rabbitmq
    memory core --project /srv/shop
    memory conflicts
    memory deprecate OTHER --reason "It has gone"
    memory confirm OTHER
    memory unlink OTHER about MEMORY
    work checkpoint "I need to tune the consumers" --project /srv/shop
    work --project /srv/shop
    work list
    work show STREAM
    work show no-such-stream
    work search queue
    work why /srv/shop/jobs.py
    work handoff STREAM
    work rename STREAM Queues
    work archive STREAM
    work unarchive STREAM
    work export STREAM
    work commitments --all
    work done COMMITMENT
    work reopen COMMITMENT
    work watch
    token create laptop --role writer --project /srv/shop
    token list
    token revoke laptop
    status
    reindex
    verify
    verify --repair
    backup BACKUPS
    drill BACKUPS
    restore BACKUPS --list
    restore BACKUPS --to RESTORED
    restore BACKUPS --to RESTORED
    restore EXPORTS --list
    merge RESTORED
    merge missing
    nightly
    forget c1 --yes
    forget no-such-thread --yes
    forget --again
    no-such-verb
"""


def write_history(machine):
    shop = Claude().chat("Which queue should the jobs use?", "RabbitMQ, since ops runs it.")
    shop.user("I need to write the runbook by 2026-03-05.")
    shop.tool("Edit", {"file_path": "/srv/shop/jobs.py", "old_string": "redis", "new_string": "amqp"})
    shop.reply("The queue is wired in.").save(machine)
    Codex().turn("t1").user("Add paging to the API").reply("Done.").tokens(5).save(machine)
    machine.run("ingest")
    machine.run("note", "s1", "Ask ops first", "--star", "--attach", machine.write("plan.txt", "Three steps"))
    evidence = ["--thread", "s1", "--event", machine.events("s1")[1]["event"]]
    return {
        "MEMORY": machine.json("memory", "add", "decision", "Use RabbitMQ", *evidence)["id"],
        "OTHER": machine.json("memory", "add", "entity", "The broker", "--project", "/srv/shop")["id"],
        "STREAM": machine.json("work", "list", "--project", "/srv/shop")["workstreams"][0]["id"],
        "COMMITMENT": machine.json("work", "commitments", "--all")["commitments"][0]["id"],
        "QUERIES": machine.write("queries.jsonl", jsonl([{"query": "queue", "expected": ["s1"]}])),
        "EXPORTS": machine.home / "exports",
        "BACKUPS": machine.home / "backups",
        "RESTORED": machine.home / "restored",
    }


def facts(machine, examples):
    for command in map(str.strip, COMMANDS.strip().splitlines()):
        arguments = [examples.get(word, word) for word in shlex.split(command)]
        run = machine.run(*arguments, "--json", expect=None)
        yield f"run `{command}` exits with {run.code}"
        if run.code == 0:
            for field in fields_of(json.loads(run.out)):
                yield f"json of `{command}` has {field}"
