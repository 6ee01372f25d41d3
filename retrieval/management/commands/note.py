from conversations.lib.verbs import OperationVerb
from retrieval.notes.operations import note


class Command(OperationVerb):
    is_intermixed = True
    operation = note
