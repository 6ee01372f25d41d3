"""Scores how soon an agent gets the answer from a real history, through MCP.

Each question is asked twice: in a person's words, and as an agent's keywords.
"""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass
from statistics import mean

from tests.bench import ranking
from tests.bench.drive import mcp

SEARCH_CHARACTERS = 3000
READ_CHARACTERS = 6000


@dataclass(frozen=True)
class Question:
    kind: str
    question: str
    keywords: str
    sessions: list[str]  # those that answer it
    answers: list[str]  # phrases, any of which holds the answer

    def is_answered_by(self, text):
        """Two thirds of a phrase's words in a row are enough, since an excerpt may cut its ends."""
        said = " ".join(words_of(text))
        for phrase in map(words_of, self.answers):
            length = math.ceil(len(phrase) * 2 / 3)
            runs = (phrase[start : start + length] for start in range(len(phrase) - length + 1))
            if any(" ".join(run) in said for run in runs):
                return True
        return False


def words_of(text):
    return re.findall(r"[^\W_]+", text.lower())


def read_questions(path):
    return [Question(**json.loads(line)) for line in path.read_text().splitlines()]


def read_at_first_hit(client, results):
    if not (results and results[0]["hits"]):
        return ""
    thread_id = results[0]["thread_id"]
    event = results[0]["hits"][0]["event"]
    return client.call("thread_read", thread_id=thread_id, around_event=event, max_chars=READ_CHARACTERS)


def ask(client, query, question):
    results = json.loads(client.call("thread_search", query=query, output="json"))["results"]
    ranks = ranking.figures([result["session_id"] for result in results], set(question.sessions))
    in_search = question.is_answered_by(client.call("thread_search", query=query)[:SEARCH_CHARACTERS])
    in_one_read = in_search or question.is_answered_by(read_at_first_hit(client, results)[:READ_CHARACTERS])
    return {"hit@1": ranks["hit@1"], "ndcg@10": ranks["ndcg@10"], "in_search": in_search, "in_one_read": in_one_read}


def score(program, home, questions, semantic):
    """Returns the mean figures of all the questions, and of each kind."""
    groups = defaultdict(list)
    with mcp([program, "mcp"], home, THREADARK_SEMANTIC=semantic) as client:
        for question in questions:
            for query in (question.question, question.keywords):
                figures = ask(client, query, question)
                groups["all"].append(figures)
                groups[question.kind].append(figures)
    return {
        group: {name: round(mean(figures[name] for figures in asked), 3) for name in asked[0]}
        for group, asked in groups.items()
    }
