from conversations.lib.verbs import OperationVerb
from retrieval.memory import operations


class Command(OperationVerb):
    help = "Keep a project's decisions, incidents, rules, entities and observations, with their evidence."
    actions = {
        "add": operations.add,
        "edit": operations.edit,
        "show": operations.show,
        "search": operations.search,
        "core": operations.core,
        "symbols": operations.symbols,
        "link": operations.link,
        "unlink": operations.unlink,
        "deprecate": operations.deprecate,
        "invalidate": operations.invalidate,
        "supersede": operations.supersede,
        "promote": operations.promote,
        "confirm": operations.confirm,
        "conflicts": operations.conflicts,
        "resolve": operations.resolve,
        "export": operations.export,
    }
