from conversations import index
from conversations.lib.operations import operation
from retrieval.search import answer, text
from retrieval.search.answer import SearchAnswer
from retrieval.search.request import SearchRequest


@operation(
    tool="thread_search",
    tool_help=(
        "Search the user's past conversations with AI agents. Ask a whole question: the answer is often in the text. "
        "Ask how something was run to get the command, or paste an error to get what followed it before. commands and "
        "failed filter tool calls; path, commit, symbol and pr find who worked on that code. Each result starts "
        "with its thread_id; for more, open a hit such as e1200 with thread_read(thread_id, around_event=1200)."
    ),
    route="GET /search",
    can_reveal=True,
    text=text.search,
)
def search(request: SearchRequest) -> SearchAnswer:
    """Ask every conversation a question, or paste an error. With no query, list recent ones."""
    with index.reading():  # Each part of the answer would otherwise open the index anew.
        return answer.of(request, answer.find(request))
