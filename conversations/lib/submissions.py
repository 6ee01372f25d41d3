"""What every form of the viewer shares: a submission counts once, and a refusal is explained beside its field."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from conversations.lib.errors import ArchiveError

REFUSED = 400  # the status of a page that shows a form again
PAGE_TOKEN = "csrfmiddlewaretoken"  # Django masks it afresh for each page that it renders.

View = Callable[..., HttpResponse]


@dataclass
class _Accepted:
    submission: object = None
    answer: HttpResponse | None = None


_latest = _Accepted()
_turn = threading.Lock()


def once(view: View) -> View:
    """Answers the second click of a double click as the first was answered, and stores nothing more.

    A repeat has the same values and comes from the same rendering of a page, with no other submission between.
    """

    @functools.wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        files = [(file.name, file.size) for _, chosen in request.FILES.lists() for file in chosen]
        submission = (request.path, dict(request.POST.lists()), files)
        with _turn:
            if PAGE_TOKEN in request.POST and _latest.answer and _latest.submission == submission:
                return _copy(_latest.answer)
            answer = view(request, **arguments)
            if answer.status_code < REFUSED:
                _latest.submission = submission
                _latest.answer = _copy(answer)
            return answer

    return guarded


def _copy(answer: HttpResponse) -> HttpResponse:
    """Middleware changes the response that it is given."""
    return HttpResponse(answer.content, status=answer.status_code, headers=dict(answer.headers))


def complain(form: forms.Form, error: ArchiveError) -> None:
    """Puts a refusal beside the field that it blames, or else above the form."""
    is_shown = error.parameter in form.fields and not form[error.parameter].is_hidden
    form.add_error(error.parameter if is_shown else None, str(error))
