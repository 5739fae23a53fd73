"""A real browser on the console. Whatever it complains of fails the test."""

import contextlib
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from headrace_stack.debian_packages import environment
from tests.support.debian import root_with
from tests.support.waiting import eventually

AXE = Path(__file__).parents[2] / "services/console/node_modules/axe-core/axe.min.js"
PATIENCE = 60_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
STILL = "--force-prefers-reduced-motion"
# The browser reports each refusal by the API, which the console shows in its own way.
REFUSAL = re.compile(r"Failed to load resource: .* status of 4\d\d")
# In Firefox, Playwright fills a field by setting its value, which React and CodeMirror ignore.
TYPING = """addEventListener("DOMContentLoaded", () => {
  window.__pw_bidiInsertText = (text) => {
    const field = document.activeElement.shadowRoot?.activeElement ?? document.activeElement;
    if (!field.isContentEditable) {
      Reflect.set(Object.getPrototypeOf(field), "value", text, field);
      return void field.dispatchEvent(new InputEvent("input", { bubbles: true }));
    }
    field.dispatchEvent(new KeyboardEvent("keydown", { key: "a", ctrlKey: true }));
    const clipboardData = { getData: () => text };
    field.dispatchEvent(Object.assign(new Event("paste"), { clipboardData }));
  };
})"""

expect.set_options(timeout=PATIENCE)


@contextlib.contextmanager
def chromium():
    program, env = shutil.which("chromium"), None
    if not program:
        root = root_with("usr/lib/chromium/chromium-headless-shell", "chromium-headless-shell")
        program, env = root / "usr/lib/chromium/chromium-headless-shell", environment(root)
        for folder in root.glob("usr/lib/*/pulseaudio"):  # libpulse looks under the machine's root
            env["LD_LIBRARY_PATH"] += f":{folder}"
        if (root / "etc/fonts").exists():  # the machine has no fonts either
            env |= {"FONTCONFIG_PATH": f"{root}/etc/fonts", "XDG_DATA_HOME": f"{root}/usr/share"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, STILL], env=env)
        yield browser
        browser.close()


@contextlib.contextmanager
def firefox():
    """Debian's own build, driven by WebDriver BiDi."""
    program = "usr/lib/firefox-esr/firefox-esr"
    root = root_with(program, "firefox-esr")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        downloads = Path(home, "downloads")
        downloads.mkdir()
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=root / program,
            env=environment(root) | {"HOME": home},
            firefox_user_prefs={
                "ui.prefersReducedMotion": 1,
                "browser.download.alwaysOpenPanel": False,
            },
            downloads_path=downloads,
        )
        browser.downloads = downloads
        yield browser
        browser.close()


@contextlib.contextmanager
def watched_page(browser, api, **options):
    """Its relative addresses are in the workspace: `page.goto("runs")`."""
    usual = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC", "locale": "en-US"}
    context = browser.new_context(base_url=f"{api.url}/w/{api.workspace}/", **usual | options)
    context.set_default_timeout(PATIENCE)
    if browser.browser_type.name == "firefox":
        context.add_init_script(TYPING)
    complaints = []

    def hear(message):
        refused = REFUSAL.match(message.text) and "/api/" in message.location["url"]
        if message.type == "error" and not refused:
            complaints.append(message.text)

    context.on("console", hear)  # violations of the content security policy come here too
    context.on("weberror", lambda error: complaints.append(error.error.stack))
    with context:
        yield context.new_page()
    assert not complaints


def signed_in(api, token=None):
    """Options for `watched_page`."""
    kept = [{"name": "headrace.token", "value": token or api.token}]
    return {"storage_state": {"origins": [{"origin": api.url, "localStorage": kept}]}}


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).first.click()


def download(page, button):
    """Presses it, and gives the name and the content of the file that the browser saves."""
    browser = page.context.browser
    if browser.browser_type.name == "firefox":  # Playwright hears of none that a script starts
        for earlier in browser.downloads.iterdir():
            earlier.unlink()
        press(page, button)

        def saved():
            files = list(browser.downloads.iterdir())
            return len(files) == 1 and files[0].suffix != ".part" and files[0]

        file = eventually(lambda: (found := saved()) and found.read_bytes() and found)
        return file.name, file.read_bytes()
    with page.expect_download() as started:
        press(page, button)
    return started.value.suggested_filename, started.value.path().read_bytes()


def assert_accessible(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    assert not [
        f"{rule['id']}: {node['html']}: {node['failureSummary']}"
        for rule in found
        for node in rule["nodes"]
    ]
