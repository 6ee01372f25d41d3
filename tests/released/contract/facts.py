from tests.released.contract import commands, flags, library, mcp_tools, routes


def public_facts(machine):
    examples = commands.write_history(machine)
    return {
        *flags.facts(),
        *library.facts(),
        *commands.facts(machine, examples),
        *mcp_tools.facts(machine),
        *routes.facts(machine, examples),
    }
