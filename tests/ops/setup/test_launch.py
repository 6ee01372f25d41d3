from conversations.plugins import registry
from conversations.provider import Machine
from ops.setup import launch


class WatchedEnvironment(dict):
    def __init__(self):
        self.asked_for = set()

    def get(self, name, default=None):
        self.asked_for.add(name)
        return default


def test_the_service_is_given_every_variable_that_moves_a_store(machine):
    environment = WatchedEnvironment()
    with machine.active():
        for provider in registry.load().providers.values():
            list(provider.stores(Machine(machine.home, environment)))
    assert "CODEX_HOME" in environment.asked_for
    assert environment.asked_for <= {*launch.PATH_VARIABLES, *launch.OTHER_VARIABLES}
