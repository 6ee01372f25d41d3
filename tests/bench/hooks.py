"""Scores what the hook says at a prompt: how often it names a thread that answers, and how often it keeps silent."""

import json
import re
import sqlite3
import subprocess
import uuid
from collections import Counter
from contextlib import closing

from tests.bench.drive import scratch_env
from tests.bench.unanswered_prompts import ROUTINE, UNCOVERED

CITED_THREAD = re.compile(r"^[^>].*\bthread (\w+), event \d+\):$", re.MULTILINE)


def told(program, home, semantic, prompt, directory):
    """Each prompt is a new session's, since the hook does not repeat itself within one."""
    sent = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4()), "cwd": directory, "prompt": prompt}
    environment = scratch_env(home) | {"THREADARK_SEMANTIC": semantic}
    command = [program, "hook", "claude-code"]
    output = subprocess.check_output(command, input=json.dumps(sent), env=environment, cwd=home, text=True)
    return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output.strip() else ""


def score(program, home, questions, semantic):
    with closing(sqlite3.connect(home / ".threadark/index.db")) as index:
        session_of = dict(index.execute("SELECT uid, session_id FROM conversations_thread"))
        directory_of = dict(index.execute("SELECT session_id, project FROM conversations_thread"))
    # One project lies in the busiest directory alone. The other's main directory is the next.
    projects = [directory for directory, _ in Counter(directory_of.values()).most_common(2)]
    figures = dict.fromkeys(("spoke", "right_thread", "right_thread_first", "answer_quoted", "in_other_project"), 0)
    for question in questions:
        is_of_first = directory_of[question.sessions[0]] == projects[0]
        right_project, other_project = projects if is_of_first else reversed(projects)
        context = told(program, home, semantic, question.question, right_project)
        are_right = [session_of[thread] in question.sessions for thread in CITED_THREAD.findall(context)]
        figures["spoke"] += bool(context)
        figures["right_thread"] += any(are_right)
        figures["right_thread_first"] += any(are_right[:1])
        figures["answer_quoted"] += question.is_answered_by(context)
        figures["in_other_project"] += bool(told(program, home, semantic, question.question, other_project))
    for name, prompts in (("uncovered", UNCOVERED), ("routine", ROUTINE)):
        contexts = (told(program, home, semantic, prompt, project) for prompt in prompts for project in projects)
        figures[name] = sum(map(bool, contexts))
    return figures
