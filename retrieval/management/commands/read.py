from conversations.lib.verbs import OperationVerb
from retrieval.reading.operations import read


class Command(OperationVerb):
    help = f"{read.help} Where a cut answer says name=value, give the flag: --name value."
    operation = read
