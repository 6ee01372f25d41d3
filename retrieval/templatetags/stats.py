from django import template

from retrieval.stats.answer import cost
from retrieval.stats.page import model_address

register = template.Library()
register.filter("cost", cost)
register.filter("model_address", model_address)
