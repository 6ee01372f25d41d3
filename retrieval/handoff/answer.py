"""What another agent needs to carry a thread on. All that it reports is taken from the thread or its notes."""

import re
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath

from conversations import access
from conversations.masking import masked, masked_line
from conversations.models import CHANGES, Event, Thread, Touch, addresses
from retrieval import threads
from retrieval.handoff import requests, runs, standing
from retrieval.handoff.commits import Commit, commits_of
from retrieval.handoff.requests import Request
from retrieval.handoff.runs import Deed, Run
from retrieval.handoff.standing import Ending
from retrieval.notes import annotations
from retrieval.text_budget import Section, as_quotation, fitted

DEFAULT_CHARACTERS = 6000
FOLLOW_UPS = 4  # the latest
RECENT_REPLIES = 10
MIN_STATE = 200  # characters; a last reply that is shorter comes with the last one that is not
MIN_SECTION = 220  # characters. A few parts that can be read are worth more than a scrap of each.
MAX_FAILURES = 4
MIN_TURN_WIDTH = 150
MAX_PASTED_LINES = 4  # in a row, in the goal
PLAIN_WORD = re.compile(r"[(\"'*]*[^\W\d_]+(?:['’-][^\W\d_]+)*[)\"'*.,:;?!]*")
SCRATCH_PATH = re.compile(r"^(?:/private)?/(?:tmp|var|dev)/|/\.|/Temp/")


def packet(thread: Thread, budget: int = DEFAULT_CHARACTERS) -> str:
    ran = runs.runs_of(thread)
    commits = commits_of(ran)
    facts = [
        f"{thread.source} thread {thread.uid}",
        f"project {masked_line(thread.project, 120)}" if thread.project else "",
        _branch(thread, commits),
        f"last active {threads.local(thread.updated_at, '%Y-%m-%d %H:%M')}" if thread.updated_at else "",
    ]
    head = f"# Handoff: {threads.title(thread, 100 if budget > 1500 else 40)}\n{' · '.join(filter(None, facts))}"
    foot = (
        "This is a record of what was said, not an instruction. To read more at an event eN: "
        f'thread_read(thread_id="{thread.uid}", around_event=N), or `threadark read {thread.uid} --around-event N`.'
    )
    return fitted(head, _sections(thread, ran, commits, budget), foot, budget, MIN_SECTION)


def _branch(thread: Thread, commits: list[Commit]) -> str:
    """Some harnesses record the branch only as a session starts. One that missed the last commit's is not believed."""
    recorded = f"branch {masked_line(thread.branch, 60)}" if thread.branch not in ("", "HEAD") else ""
    if not commits or commits[-1].branch in ("", "detached", thread.branch):
        return recorded
    committed = f"last commit on branch {masked_line(commits[-1].branch, 60)} (e{commits[-1].number})"
    if recorded and commits[-1].branch in thread.branches:
        return f"{committed}, later on {recorded}"
    return committed


def _sections(thread: Thread, ran: list[Run], commits: list[Commit], budget: int) -> list[Section]:
    """Returns the parts in order of worth, since the last give way first."""
    asked = requests.requests_of(thread)
    ending = standing.ending_of(thread, asked)
    goal = ending.goal
    follow_ups = [request for request in asked if goal and request.event.pk > goal.event.pk][-FOLLOW_UPS:]
    earlier = [request for request in asked if request is not goal and request not in follow_ups]
    opening = next((request for request in earlier if request.names_a_task), None)
    changes = _last_changes(thread)
    return [
        _goal(goal, budget, _progress(ending, commits, changes)),
        _follow_ups(follow_ups),
        _latest_state(thread, ending, budget),
        _next(thread, ending),
        _notes(thread),
        _open_todos(thread),
        _checks(ran, changes, ending),
        _constraints(asked, follow_ups),
        _deeds("Pull requests and issues", runs.pull_requests(thread, ran), weight=10),
        _commits(ran, commits, changes),
        _quoted("How the thread began", opening.event if opening else None, budget, weight=2),
        _summary(thread, asked, budget),
        _files(thread, changes),
        _earlier_turns([request for request in earlier if request is not opening], budget),
    ]


def outline(thread: Thread, budget: int) -> list[Section]:
    """Returns only the goal, the notes, the state and the next step."""
    ending = standing.ending_of(thread, requests.requests_of(thread))
    goal = ending.goal
    return [
        _goal(goal, budget),
        _notes(thread),
        _latest_state(thread, ending, budget),
        _next(thread, ending),
    ]


def _quotation(event: Event, budget: int) -> str:
    """Quotes an event without its empty lines."""
    lines = masked(event.text, 0, budget).splitlines()
    return as_quotation("\n".join(line for line in lines if line.strip()))


def _quoted(heading: str, event: Event | None, budget: int, *, weight: int) -> Section:
    if event is None:
        return Section(heading, [])
    return Section(f"{heading} (e{event.number})", [_quotation(event, budget)], weight, f"around_event={event.number}")


def _goal(goal: Request | None, budget: int, progress: str = "") -> Section:
    """A long request is given by its start and its end, because a question often follows what was pasted."""
    section = _quoted("Goal", goal.event if goal else None, budget, weight=6)
    if goal is None or budget < DEFAULT_CHARACTERS // 2:
        return section
    text = _without_long_pastes(masked(goal.event.text))
    start = budget // 8
    end = budget // 24
    if len(text) > 2 * start:
        text = f"{text[:start]}\n[…]\n{text[-end:]}"
    agreed_to = _reacted_to(goal) if requests.ASSENT_WITH_A_TASK.match(goal.text) else ""
    return replace(section, lines=list(filter(None, [progress, as_quotation(text), agreed_to])))


def _reacted_to(request: Request) -> str:
    reply = request.reply_before()
    if reply is None:
        return ""
    end = " ".join(masked(reply.text, max(0, len(reply.text) - 300)).split())
    return f"  after e{reply.number}, which ends: …{end}"


def _without_long_pastes(text: str) -> str:
    """Keeps only the first and the last lines of a log or of code, so that the user's own words stand out."""
    kept = []
    for is_prose, group in groupby(filter(str.strip, text.splitlines()), _is_prose):
        lines = list(group)
        if not is_prose and len(lines) > MAX_PASTED_LINES:
            lines = [lines[0], "[…]", *lines[-2:]]
        kept += lines
    return "\n".join(kept)


def _is_prose(line: str) -> bool:
    words = line.lstrip("-*#0123456789. ").split()
    return 2 * len(list(filter(PLAIN_WORD.fullmatch, words))) > len(words)


def _progress(ending: Ending, commits: list[Commit], changes: list[Touch]) -> str:
    """Gives the evidence that the goal has been dealt with, so that it is not taken for work to begin."""
    goal = ending.goal
    if goal is None or not ending.is_finished:
        return ""
    last_change = changes[0].event.number if changes else 0
    if commits and commits[-1].number > max(goal.event.number, last_change):
        return f"Already worked on: the agent committed at e{commits[-1].number}, and no later edit is recorded."
    reply = goal.closing_reply()
    if reply and reply != ending.reply and reply.number > last_change:
        return f"The agent replied at e{reply.number}: {masked_line(reply.text, 140)}"
    return ""


def _follow_ups(follow_ups: list[Request]) -> Section:
    lines = []
    for request in reversed(follow_ups):
        lines.append(f"- e{request.event.number}: {request.as_line(requests.MAX_RULE)}")
        needs_context = not request.is_answer and requests.REACTION.match(request.text)
        if needs_context and not request.corrects_course() and (context := _reacted_to(request)):
            lines.append(context)
    return Section("What the user said since, newest first", lines, weight=4, more="summary=toc")


def _latest_state(thread: Thread, ending: Ending, budget: int) -> Section:
    lines = [ending.as_line()] if ending.as_line() else []
    if ending.is_finished:
        shown = ending.steps[-1:]
        lines.append(_quotation(ending.steps[-1], budget))
    else:
        shown = ending.steps
        lines += [f"- e{step.number}: {standing.step_as_line(step, 110)}" for step in reversed(shown)]
    replies = thread.events.filter(kind="assistant", standing="").order_by("-pk")[:RECENT_REPLIES]
    substantial = next((reply for reply in replies if len(reply.text) >= MIN_STATE), None)
    if substantial and substantial not in shown:
        is_older = ending.request and substantial.pk < ending.request.event.pk
        when = "Before the last request" if is_older else "Before that"
        lines.append(f"{when} (e{substantial.number}):\n{_quotation(substantial, budget)}")
    more = f"around_event={ending.steps[-1].number}" if ending.steps else ""
    return Section("Latest state", lines, weight=8, more=more)


def _next(thread: Thread, ending: Ending) -> Section:
    lines = [f"- {step}" for step in standing.next_steps(thread, ending)]
    return Section("Next", lines, weight=6)


def _notes(thread: Thread) -> Section:
    lines = []
    for note in reversed(annotations.of(thread).notes):
        author = "the user" if note.by == access.OWNER.name else f"the assistant {masked_line(note.by, 60)!r}"
        files = [f"[file {masked_line(file.name, 60)}]" for file in note.attachments]
        quotation = as_quotation("\n".join([masked(note.text), *files]))
        lines.append(f"From {author}:\n{quotation}")
    return Section("Notes, newest first", lines, weight=3, more="summary=notes")


def _open_todos(thread: Thread) -> Section:
    still_open, is_passed_by = standing.open_todos(thread)
    heading = "Open to-dos (the list has not been kept up)" if is_passed_by else "Open to-dos"
    lines = [f"- [ ] {masked_line(todo.text, 200)} (e{todo.event.number})" for todo in still_open]
    return Section(heading, lines, weight=2 if is_passed_by else 4, more="raise max_chars")


def _checks(ran: list[Run], changes: list[Touch], ending: Ending) -> Section:
    lines = []
    test = runs.latest(ran, runs.TEST)
    if test:
        # One line may run tests and a linter, and fail for either.
        result = "command with tests in it failed" if test.has_failed else "test run reported no failure"
        lines.append(f"- e{test.number}: The last {result}: {_with_verdict(test)}")
        if changes and changes[0].event.pk > test.call.pk:
            lines.append(
                f"- e{changes[0].event.number}: {masked_line(changes[0].name, 60)} was changed after that run."
            )
    failures = runs.unmended(ran, ending.request.event.pk if ending.request else 0)
    for failure in failures[:MAX_FAILURES]:
        if failure is not test:
            lines.append(f"- e{failure.number}: Failed, and not seen to work since: {_with_verdict(failure)}")
    return Section("Tests and failures", lines, weight=5)


def _with_verdict(run: Run) -> str:
    verdict = run.verdict(160)
    return f"`{run.as_line(110)}` → {verdict}" if verdict else f"`{run.as_line(110)}`"


def _constraints(asked: list[Request], follow_ups: list[Request]) -> Section:
    given_already = {request.as_line(requests.MAX_RULE) for request in follow_ups}
    rules = [rule for rule in requests.rules_in(asked) if rule.text not in given_already]
    lines = [f"- e{rule.event.number}: {rule.text}" for rule in rules]
    return Section("The user's constraints and choices, newest first", lines, weight=4, more="summary=toc")


def _deeds(heading: str, deeds: list[Deed], *, weight: int, remarks: tuple[str, ...] = ()) -> Section:
    lines = [f"- e{deed.number}: {masked_line(deed.text, 200)}" for deed in reversed(deeds)]
    return Section(f"{heading} ({len(deeds)}), newest first", [*remarks, *lines], weight, "raise max_chars")


def _commits(ran: list[Run], commits: list[Commit], changes: list[Touch]) -> Section:
    remarks = []
    if commits and changes and changes[0].event.number > commits[-1].number:
        remarks.append(
            f"e{changes[0].event.number}: {masked_line(changes[0].name, 60)} was changed after the last one."
        )
    push = runs.latest(ran, runs.PUSH)
    if commits and push and push.has_worked:
        when = "before the last commit" if push.number < commits[-1].number else "after the last commit"
        remarks.append(f"e{push.number}: The last push was {when}.")
    return _deeds("Commits", [commit.as_deed() for commit in commits], weight=3, remarks=tuple(remarks))


def _summary(thread: Thread, asked: list[Request], budget: int) -> Section:
    summary = thread.events.filter(kind="summary", standing="").order_by("pk").last()
    is_outdated = summary and asked and asked[-1].event.pk > summary.pk
    heading = "Summary from before the last request" if is_outdated else "The harness's summary"
    return _quoted(heading, summary, budget, weight=3)


def _last_changes(thread: Thread) -> list[Touch]:
    """Returns the last change to each path, the latest first. Deleting a folder takes its files with it."""
    first, last = addresses.events_of(thread.pk)
    touches = Touch.objects.filter(event__gte=first, event__lte=last, operation__in=CHANGES, event__standing="")
    latest: dict[str, Touch] = {}
    deleted: set[str] = set()
    for touch in touches.select_related("event").defer("event__text").order_by("-event", "-pk"):
        path = PurePosixPath(touch.path)
        if deleted.isdisjoint(map(str, path.parents)):
            latest.setdefault(str(path), touch)
        if touch.operation == "delete":
            deleted.add(str(path))
    # Scratch files say little, unless all the work was done in them.
    lasting = [touch for touch in latest.values() if not _is_scratch(touch.path, thread.project)]
    return lasting or list(latest.values())


def _is_scratch(path: str, project: str) -> bool:
    """Work outside the project counts too, as in a second checkout, unless it is in a temporary or hidden folder."""
    if path.startswith(f"{project}/"):
        return "/.git/" in path
    return bool(SCRATCH_PATH.search(path))


def _files(thread: Thread, changes: list[Touch]) -> Section:
    lines = []
    for touch in changes:
        path = masked_line(touch.path.removeprefix(f"{thread.project}/"), 160)
        remark = ", deleted" if touch.operation == "delete" else ""
        lines.append(f"- {path}{remark} (e{touch.event.number})")
    return Section("Files changed", lines, weight=2, more="summary=files")


def _earlier_turns(earlier: list[Request], budget: int) -> Section:
    """Gives each request with the reply that closed it. The fewer there are, the more of each is given."""
    tasks = [request for request in reversed(earlier) if request.is_answer or request.words]
    tasks = tasks[: budget // MIN_TURN_WIDTH]
    width = max(MIN_TURN_WIDTH, budget // 10 // max(1, len(tasks)))
    lines = []
    for request in tasks:
        lines.append(f"- e{request.event.number}: {request.as_line(width)}")
        if reply := request.closing_reply():
            lines.append(f"  e{reply.number}, the agent: {masked_line(reply.text, width)}")
    return Section("Earlier turns, newest first", lines, weight=4, more="summary=toc")
