import pytest

from tests.support.browser import Visit, chromium, served
from tests.support.screen import make_workspace


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """Holds the case `small`; the bundled cases and models are there beside it."""
    return make_workspace(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="session")
def address(workspace):
    with served(workspace) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_window(browser, address):
    """Opens windows on the app. A console error or an outside request in any fails the test."""
    visits = []

    def open_window(at=address, **context):
        visits.append(Visit(browser, at, **context))
        return visits[-1]

    yield open_window
    for visit in visits:
        visit.close()
    assert [fault for visit in visits for fault in visit.faults] == []


@pytest.fixture
def visit(open_window):
    return open_window()
