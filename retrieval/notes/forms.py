"""The form behind the note controls on a thread's page."""

import re

from django import forms

BETWEEN_TAGS = re.compile(r",|\s(?=#)")


class NoteForm(forms.Form):
    """Each button sends only its own fields. Limits are checked by `annotations`, as for the command and the API."""

    text = forms.Field(required=False)
    title = forms.Field(required=False)
    attach = forms.Field(required=False)  # Only its complaints are here: the view reads the uploads.
    own_title = forms.BooleanField(required=False)
    tags = forms.Field(required=False)
    untag = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def clean_text(self) -> str:
        return self.cleaned_data["text"] or ""

    def clean_tags(self) -> list[str]:
        typed = self.cleaned_data["tags"] or ""
        return [tag for tag in BETWEEN_TAGS.split(typed) if tag.strip()]

    @property
    def new_title(self) -> str | None:
        """None leaves the title as it is, and an empty one gives the thread its first title back."""
        if self.cleaned_data["own_title"]:
            return ""
        return self.cleaned_data["title"] or None
