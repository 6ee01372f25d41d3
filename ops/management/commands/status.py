from conversations.lib.verbs import OperationVerb
from ops.health.operations import status


class Command(OperationVerb):
    operation = status
