import json

import pytest
from playwright.sync_api import expect

from tests.support.api import bash, ok, workflow
from tests.support.browser import press, watched_page
from tests.support.glewlwyd import CLIENT, PASSWORD, SECRET, glewlwyd
from tests.support.people import at
from tests.support.ports import free_port
from tests.support.stack import is_ready
from tests.support.waiting import eventually


@pytest.fixture
def sign_on(stack, api):
    """The provider, and the address of an api that uses it. They are different sites."""
    port = free_port()
    url = f"http://localhost:{port}"
    roles = {"eng": {api.workspace: "editor"}, "bi": {api.workspace: "viewer"}}
    with (
        glewlwyd(f"{url}/api/v1/login/sso/callback") as provider,
        stack.serve(
            "api",
            port=port,
            bootstrap_token=stack.token,
            public_url=url,
            oidc_name="Glewlwyd",
            oidc_issuer=provider.issuer,
            oidc_client_id=CLIENT,
            oidc_client_secret=SECRET,
            oidc_check_interval="1s",
            oidc_roles=json.dumps(roles),
        ),
    ):
        eventually(lambda: is_ready(url), 120)
        yield provider, url


def test_someone_signs_on_at_a_real_provider_changes_groups_and_leaves(browser, api, sign_on):
    provider, url = sign_on
    name, place = f"vera-{api.workspace}", f"{url}/w/{api.workspace}/workflows?search=w"
    provider.add_user(name, ["eng", "bi"])
    api.apply(workflow(bash("a")))

    with watched_page(browser, api, locale="en") as page:
        page.goto(place)
        press(page, "Continue with Glewlwyd", "link")
        page.get_by_placeholder("Your username").fill(name)
        page.get_by_placeholder("Your password").fill(PASSWORD)
        press(page, "OK")
        expect(page.get_by_role("checkbox")).to_have_count(4)
        for scope in page.get_by_role("checkbox").all()[1:]:
            scope.check()
        press(page, "Grant access")
        expect(page.get_by_role("checkbox")).to_have_count(0)
        page.get_by_role("button", name="Continue").click()

        expect(page).to_have_url(place)
        expect(page.get_by_title("Account")).to_contain_text(f"{name}@example.com")
        expect(page.get_by_text("New workflow")).to_be_visible()

        provider.change_user(name, ["bi"])
        eventually(lambda: [each["role"] for each in ok(api.get("members"))["items"]] == ["viewer"])
        page.reload()
        expect(page.get_by_role("link", name="w", exact=True)).to_be_visible()
        expect(page.get_by_text("New workflow")).to_have_count(0)

        provider.delete_user(name)
        expect(page.get_by_role("heading", name="Sign in to Headrace")).to_be_visible()
    assert (
        "user.suspend"
        in api.get(at(api, "audit"), params={"target": f"users/{name}@example.com"}).text
    )
