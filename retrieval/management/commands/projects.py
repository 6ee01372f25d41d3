from conversations.lib.verbs import OperationVerb
from retrieval.projects import operations


class Command(OperationVerb):
    operation = operations.list_projects
    actions = {"join": operations.join, "split": operations.split, "rename": operations.rename}
