"""The filters of the search page. The form only draws them: `SearchRequest` checks their values."""

from django import forms

from retrieval.search.request import CONTENT_TYPES


def text_field(label: str, hint: str = "") -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.TextInput({"placeholder": hint}))


class SuggestedChoiceField(forms.ChoiceField):
    """A list whose first, empty choice is named for what happens without the filter."""

    def __init__(self, label: str, *values: str, unset: str = "any") -> None:
        super().__init__(label=label, required=False)
        self.unset = unset
        self.values = values

    def offer(self, *others: str) -> None:
        values = dict.fromkeys(filter(None, [*self.values, *others]))
        self.choices = [("", self.unset), *((value, "yes" if value == "true" else value) for value in values)]


class SearchFilterForm(forms.Form):
    source = SuggestedChoiceField("Source")
    machine = SuggestedChoiceField("Machine")
    content_type = SuggestedChoiceField("Kind", *(kind for kind in CONTENT_TYPES if kind != "all"))
    agents = SuggestedChoiceField("Sub-agents", "exclude", "only", unset="include")
    starred = SuggestedChoiceField("Starred", "true")
    commands = SuggestedChoiceField("Commands only", "true", unset="no")
    failed = SuggestedChoiceField("Failures only", "true", unset="no")
    sort = SuggestedChoiceField("Order", "newest", "oldest", unset="relevance")
    match = SuggestedChoiceField("Match", "substring", unset="words")
    project = text_field("Project", "name or directory")
    since = text_field("Since", "7d, 2026-03-01")
    until = text_field("Until", "yesterday")
    path = text_field("File touched", "name, folder or glob")
    tag = text_field("Tag")
    branch = text_field("Branch")
    model = text_field("Model")
    tool_name = text_field("Tool")
    commit = text_field("Commit")
    symbol = text_field("Symbol", "function or class")
    repo = text_field("Repository", "of the commit or symbol")
    pr = text_field("Pull request")

    def __init__(self, given: dict[str, str], sources: list[str], machines: list[str]) -> None:
        super().__init__(initial=given, auto_id=False)
        if len(machines) < 2 and "machine" not in given:
            del self.fields["machine"]
        # Whatever else the address holds is shown too, so that it is kept and can be cleared.
        for name in given:
            if name not in self.fields and name != "page":
                self.fields[name] = text_field(name)
        for name, field in self.fields.items():
            if isinstance(field, SuggestedChoiceField):
                found = {"source": sources, "machine": machines}.get(name, [])
                field.offer(*found, given.get(name, ""))
