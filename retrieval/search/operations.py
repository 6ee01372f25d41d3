from conversations.lib.operations import operation
from retrieval.search import answer, text
from retrieval.search.answer import SearchAnswer
from retrieval.search.request import SearchRequest


@operation(
    tool="thread_search",
    tool_help=(
        "Search the user's past conversations with AI agents: prompts, replies, thinking, tool calls and output. Each "
        "result starts with its thread_id; open a hit such as e1200 with thread_read(thread_id, around_event=1200). "
        "With path, commit or pr it finds the conversations that worked on that code."
    ),
    route="GET /search",
    can_reveal=True,
    text=text.search,
)
def search(request: SearchRequest) -> SearchAnswer:
    """Search every conversation. With no query, list recent ones."""
    return answer.of(request, answer.find(request))
