from conversations.lib.verbs import OperationVerb
from retrieval.memory import operations
from retrieval.memory.suggestions import operations as suggesting


class Command(OperationVerb):
    help = "Keep a project's decisions, incidents, rules, entities and observations, with their evidence."
    actions = {
        "add": operations.add,
        "edit": operations.edit,
        "show": operations.show,
        "search": operations.search,
        "core": operations.core,
        "symbols": operations.symbols,
        "suggestions": suggesting.suggestions,
        "accept": suggesting.accept,
        "dismiss": suggesting.dismiss,
        "instructions": suggesting.agent_instructions,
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
