from conversations.lib.verbs import OperationVerb
from ops.tidying.operations import tidy


class Command(OperationVerb):
    operation = tidy
