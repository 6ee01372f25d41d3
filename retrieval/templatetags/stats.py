from django import template

from retrieval.stats.answer import cost

register = template.Library()
register.filter("cost", cost)
