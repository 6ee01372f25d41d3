from conversations.lib.operations import operation
from retrieval import threads
from retrieval.reading import answer, text
from retrieval.reading.answer import ReadAnswer
from retrieval.reading.request import ReadRequest


@operation(
    tool="thread_read",
    tool_help=(
        "Read a past conversation. With around_event it gives a search hit, its prompt and its conclusion, with tool "
        "calls folded; mode=full unfolds them. An answer that is cut ends with the arguments that continue it."
    ),
    route="GET /threads/{path:thread_id}",
    can_reveal=True,
    text=text.read,
)
def read(request: ReadRequest) -> ReadAnswer:
    """Read one conversation, or the turn around a search hit."""
    with threads.opened(request.thread_id) as thread:
        return answer.of(thread, request)
