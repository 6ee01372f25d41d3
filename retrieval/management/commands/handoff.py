from conversations.lib.verbs import OperationVerb
from retrieval.handoff.operations import handoff


class Command(OperationVerb):
    operation = handoff
