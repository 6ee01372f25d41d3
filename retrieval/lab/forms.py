from uuid import uuid4

from django import forms


class RunForm(forms.Form):
    id = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)
    name = forms.CharField(max_length=60, required=False)
    is_words_only = forms.BooleanField(required=False)
