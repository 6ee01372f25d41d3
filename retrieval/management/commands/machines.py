from conversations.lib.verbs import OperationVerb
from retrieval.machines import operations


class Command(OperationVerb):
    operation = operations.list_machines
    actions = {"rename": operations.rename}
