from conversations.lib.verbs import OperationVerb
from retrieval.stats.operations import stats


class Command(OperationVerb):
    operation = stats
