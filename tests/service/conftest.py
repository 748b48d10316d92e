import pytest

from strongvar.model import loads
from tests.browsers import browser  # noqa: F401
from tests.service.pages import visit  # noqa: F401
from tests.service.serving import Server, loans


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served") / "store") as running:
        yield running


@pytest.fixture(scope="session")
def dataset(server):
    return server.upload(loans())


@pytest.fixture(scope="session")
def model(server, dataset):
    """The path of a model that tests share, and so never delete."""
    return server.fit(dataset)


@pytest.fixture(scope="session")
def downloaded(server, model):
    return loads(server.get(f"{model}/download").text)
