"""How the api serves the console's files."""

import asyncio
import re

import httpx
import pytest

from headrace_api.http.console import Console


@pytest.fixture
def site(stack):
    with httpx.Client(base_url=stack.url, trust_env=False) as client:
        yield client


def test_any_address_of_the_console_gives_its_page_under_a_strict_policy(site):
    page = site.get("/w/default/runs/anything?job=a")
    assert (page.status_code, page.text) == (200, site.get("/").text)
    policy = page.headers["Content-Security-Policy"]
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert {word for rule in policy.split("; ") for word in rule.split()[1:]} == {
        "'self'",
        "'none'",
    }
    assert page.headers["Cache-Control"] == "no-cache"


def test_assets_are_compressed_and_kept_for_ever(site):
    script = site.get(re.search(r'src="(.*?js)"', site.get("/").text)[1])
    assert script.headers["Content-Encoding"] == "gzip"
    assert "javascript" in script.headers["Content-Type"]
    assert "immutable" in script.headers["Cache-Control"]


@pytest.mark.parametrize(
    "path", ["/api/v1/nothing", "/assets/gone.js", "/assets/%2e%2e/%2e%2e/app.py", "/assets/%00"]
)
def test_what_does_not_exist_is_a_problem_and_not_the_page(api, path):
    answer = api.get(api.url + path)
    assert (answer.status_code, answer.headers["Content-Type"]) == (404, "application/problem+json")


def test_where_it_was_not_built_the_page_says_what_to_do(tmp_path):
    unbuilt = httpx.AsyncClient(transport=httpx.ASGITransport(Console(None, tmp_path / "none")))
    assert "make console" in asyncio.run(unbuilt.get("http://headrace.test/")).text
