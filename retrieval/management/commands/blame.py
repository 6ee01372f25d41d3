from conversations.lib.verbs import OperationVerb
from retrieval.code.operations import blame


class Command(OperationVerb):
    operation = blame
