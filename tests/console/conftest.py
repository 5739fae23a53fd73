import pytest

from headrace_api.http.console import BUILT
from tests.support.browser import chromium, firefox, signed_in, watched_page


# Not for the session: while Playwright runs, no other test in the process can use asyncio.
@pytest.fixture(scope="package", params=[chromium, pytest.param(firefox, marks=pytest.mark.wide)])
def browser(request):
    assert (BUILT / "index.html").exists(), "the console is not built: run `make console`"
    with request.param() as running:
        yield running


@pytest.fixture
def page(browser, api):
    """Signed in as an admin, in the test's own workspace."""
    with watched_page(browser, api, **signed_in(api)) as opened:
        yield opened
