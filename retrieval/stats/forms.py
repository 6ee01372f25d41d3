"""The filters above the stats page. It only draws them: `StatsRequest` checks their values."""

from django import forms

from retrieval.search.forms import text_field


class StatsFilterForm(forms.Form):
    since = text_field("Since", "7d, 2026-03-01")
    until = text_field("Until", "yesterday")
    source = text_field("Source", "codex")
    project = text_field("Project", "name or directory")
    model = text_field("Model")
