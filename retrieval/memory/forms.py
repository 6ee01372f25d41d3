"""The forms of memory's pages. Limits and rules are left to the operations, which every way in shares."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from conversations.masking import masked_line
from conversations.models.memory import KINDS, RELATIONS, Memory
from retrieval.memory.changes import MAX_TITLE
from retrieval.templatetags.archive import relation as relation_label


def _choices(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(value, value) for value in values]


def _text_field(attributes: dict[str, object] | None = None) -> forms.CharField:
    return forms.CharField(required=False, strip=False, widget=forms.TextInput(attributes))


def _title_field() -> forms.CharField:
    # Only the browser is told the limit: masking can make a title that is left alone longer than that.
    return forms.CharField(strip=False, widget=forms.TextInput({"maxlength": MAX_TITLE}))


def _body_field(rows: int) -> forms.CharField:
    return forms.CharField(required=False, strip=False, widget=forms.Textarea({"rows": rows}))


class MemoryForm(forms.Form):
    def __init__(self, data: QueryDict | None = None, **kwargs: Any) -> None:
        # A page has several forms with the same fields, so each label wraps its input and needs no id.
        super().__init__(data, auto_id=False, **kwargs)


class FilterForm(MemoryForm):
    q = forms.CharField(
        required=False,
        widget=forms.SearchInput({"placeholder": "Why did we…", "aria-label": "Search memory", "autocomplete": "off"}),
    )
    project = forms.CharField(required=False, widget=forms.Select({"aria-label": "Project"}))
    kind = forms.CharField(
        required=False, widget=forms.Select({"aria-label": "Kind"}, choices=[("", "All kinds"), *_choices(KINDS)])
    )
    retired = forms.BooleanField(required=False, widget=forms.CheckboxInput({"value": "true"}))

    def __init__(self, *args: Any, projects: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["project"].widget.choices = [("", "All projects"), *_choices(projects)]


class AddForm(MemoryForm):
    kind = forms.ChoiceField(choices=_choices(KINDS))
    title = _title_field()
    body = _body_field(rows=3)
    project = _text_field({"list": "projects", "placeholder": "directory or name"})
    branch = _text_field()
    thread_id = _text_field()
    event = _text_field({"size": 8})
    symbols = _text_field({"placeholder": "Client.send"})


class EditForm(MemoryForm):
    id = forms.CharField(widget=forms.HiddenInput)
    if_version = forms.IntegerField(widget=forms.HiddenInput)
    title = _title_field()
    body = _body_field(rows=8)


class LinkForm(MemoryForm):
    id = forms.CharField(widget=forms.HiddenInput)
    relation = forms.ChoiceField(
        choices=[(relation, relation_label(relation)) for relation in RELATIONS],
        widget=forms.Select({"aria-label": "Relation"}),
    )
    target = forms.CharField(widget=forms.Select({"aria-label": "The other memory"}))

    def offer(self, others: Iterable[Memory]) -> None:
        self.fields["target"].widget.choices = [(other.id, masked_line(other.title, 50)) for other in others]


class CurateForm(MemoryForm):
    """Which of its buttons was pressed says what to do."""

    id = forms.CharField(widget=forms.HiddenInput)
    relation = forms.CharField(required=False, widget=forms.HiddenInput)
    target = forms.CharField(required=False, widget=forms.HiddenInput)
    reason = _text_field({"aria-label": "Reason", "placeholder": "Why (optional)"})
