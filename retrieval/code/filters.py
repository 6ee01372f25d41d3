"""The filters of search that ask about code: path, commit, symbol and pr."""

from conversations.lib.errors import UsageError, blaming
from retrieval.code import commits, paths, pulls
from retrieval.code.listing import Listing
from retrieval.search.request import SearchRequest
from retrieval.symbols import writers


def listing(request: SearchRequest) -> Listing | None:
    """Lists the threads that meet all of the request's code filters, described by the first of them."""
    found = []
    if request.commit:
        with blaming("commit"):
            found.append(commits.threads_of(request.commit, request.repo))
    if request.symbol:
        with blaming("symbol"):
            found.append(writers.threads_of(request.symbol, request.repo))
    if request.pr:
        with blaming("pr"):
            found.append(pulls.threads_of(request.pr, request.repo))
    if request.path or request.path_ops:
        with blaming("path"):
            found.append(paths.threads_touching(request.path or "*", request.path_ops))
    if request.repo and not (request.commit or request.symbol or request.pr):
        with blaming("repo"):
            raise UsageError("repo goes with commit, symbol or pr. To search within a repository, use project or path.")
    if not found:
        return None
    first, *others = found
    in_all = {key: listed for key, listed in first.threads.items() if all(key in other.threads for other in others)}
    return Listing(in_all, [notice for one in found for notice in one.notices])
