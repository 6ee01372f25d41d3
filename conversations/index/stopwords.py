"""English words that say nothing about a topic. They still count inside phrases, and in a query with no others."""

_WORDS = """
a about after again all also am an and any are aren't as at be because been before being both but by can can't could
couldn't did didn't do does doesn't doing don't during each for from had hadn't has hasn't have haven't having he her
here hers herself him himself his how i if in into is isn't it its itself just me might my myself no nor not of off on
once only or other our ours out over own please same she should shouldn't so some such than that the their theirs them
themselves then there these they this those through to too until up us very was wasn't we were weren't what when where
which while who whom whose why will with won't would wouldn't you your yours
"""
STOP_WORDS = frozenset(_WORDS.split())

# These frame a question, but are sometimes its topic. So they count for less, rather than for nothing.
_FRAMING = """
actually ago anything ask asked back big came cause come decide decided decision earlier end ended even ever exactly
finally gave get getting give go going got happen happened happens instead keep kept kind little made make making many
much prefer preference previously put rather rationale really reason reasons recall remember right said say settle
settled someone something still take tell thing things told took turn turned use used want wanted way whether without
wrong
"""
FRAMING_WORDS = frozenset(_FRAMING.split())
