from django import template

from retrieval.lab import settings

register = template.Library()
register.simple_tag(settings.is_open, name="lab_is_open")
