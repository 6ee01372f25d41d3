from django import forms

from conversations import access
from conversations.lib.errors import UsageError
from ops.auth import tokens


class ConsentForm(forms.Form):
    """What the owner lets an assistant do."""

    role = forms.ChoiceField(choices=[(role, role) for role in access.ROLES], required=False)
    projects = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "Directories or their names. Empty means every conversation"}),
    )

    def clean_role(self) -> str:
        return self.cleaned_data["role"] or access.READER

    def clean_projects(self) -> list[str]:
        lines = self.cleaned_data["projects"].splitlines()
        names = [line.strip() for line in lines if line.strip()]
        try:
            return tokens.directories(names)
        except UsageError as error:
            raise forms.ValidationError(str(error)) from error
