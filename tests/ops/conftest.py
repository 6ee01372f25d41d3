import pytest

from tests.ops.prepared import Prepared


@pytest.fixture(scope="session")
def prepared_once(tmp_path_factory):
    return Prepared(tmp_path_factory.mktemp("prepared"))


@pytest.fixture
def prepared(prepared_once):
    with prepared_once.reset() as machine:
        yield machine
