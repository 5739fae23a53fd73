import inspect

import pytest
from apprise.manager_plugins import NotificationManager
from apprise.plugins.base import NotifyBase

from headrace.definitions.catalog import Catalog
from headrace.notifications.urls import SCHEMES, refusal
from tests.unit.definitions.samples import only_problem, problems


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("htp://example.com/h00k", 'Did you mean "http://"?'),
        ("carrier-pigeon://h00k", "no service that Apprise has"),
        ("slack://", "has nothing after slack://"),
        ("https:///h00k", "not a valid web address"),
        ("https://example.com:port/h00k", "not a valid web address"),
        ("https://example .com/h00k", "not a valid web address"),
        ("syslog://h00k", "acts on the machine"),
        (" DBus://h00k", "acts on the machine"),
        ("vapid://h00k@example.com", "needs files"),
        ("slack://a/b/h00k?template=card.json", '"template"'),
        ("tgram://h00k/1?a=b;TEMPL%41TE+=card.json", '"template"'),
        ("https://hooks.slack.com/services/A/B/h00k?template=card.json", '"template"'),
        ("https://x.logic.azure.com:443/workflows/h00k?sig=1&template=card.json", '"template"'),
        ("mailtos://me:h00k@example.com?pgpprv=key.asc", '"pgpprv"'),
        ("fcm://project/h00k?keyfile=key.json", '"keyfile"'),
    ],
)
def test_a_url_that_cannot_work_or_reaches_the_sender_is_refused_without_being_shown(url, cause):
    problem = only_problem(f"kind: Notifier\nname: n\nurl: '{url}'")
    assert problem.startswith("f:3: ") and cause in problem and "h00k" not in problem


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/hook?template=short&keyfile=1",
        "sendgrid://key:me@example.com?template=d-123",
        "rsyslog://logs.example.com",
        "slack://a/b/c?footer=template",
        "https://me:pw@[2001:db8::1]:8443/hook",
        "https://bücher.example/hook",
        "https://example.com:${secret.url}/",
        "${secret.url}",
    ],
)
def test_other_urls_pass(url):
    assert problems(f"kind: Notifier\nname: n\nurl: '{url}'", Catalog(secrets={"url"})) == []


def test_the_known_schemes_are_those_of_apprise():
    assert set(NotificationManager().schemas()) == SCHEMES


def test_every_service_in_apprise_that_opens_files_is_known():
    """A newer Apprise may bring more of them."""
    marks = ("AppriseAttachment(", "PEMController(", "PGPController(", "subprocess.")
    found = 0
    for plugin in NotificationManager().plugins():
        own = (each for each in plugin.__mro__ if each not in NotifyBase.__mro__)
        source = "".join(inspect.getsource(inspect.getmodule(each)) for each in own)
        if any(mark in source for mark in marks):
            found += 1
            names = (*plugin.template_args, *plugin.template_tokens)
            options = "&".join(f"{name}=x" for name in names)
            assert all(refusal(f"{scheme}://x?{options}") for scheme in plugin.schemas(plugin))
    assert found
