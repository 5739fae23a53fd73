"""Serves the console's built files. They hold no data, so they need no identity."""

from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from headrace_api.problems import not_found

BUILT = Path(__file__).parents[1] / "static"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
SECURITY_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
FOR_EVER = "public, max-age=31536000, immutable"  # an asset's name holds its hash
NOT_BUILT = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>Headrace</title>
<h1>The console is not built</h1>
<p>Headrace was installed without it. The API and the <code>headrace</code> command work.
<p>Install Node.js 20.19 or newer, with npm. Then, in a checkout, run <code>make console</code>;
otherwise install Headrace again, with <code>pip install --force-reinstall --no-cache-dir</code>.
Then reload this page.
"""


class Console:
    def __init__(self, app: ASGIApp, folder: Path = BUILT) -> None:
        self._app = app
        self._index = folder / "index.html"
        self._files = StaticFiles(directory=folder, check_dir=False)
        self._assets = GZipMiddleware(self._send_asset, compresslevel=5)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"] if scope["method"] in ("GET", "HEAD") else ""
        if path.startswith("/assets/"):
            await self._assets(scope, receive, send)
        elif path == "/" or path.startswith("/w/"):
            await self._page()(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _page(self) -> Response:
        headers = SECURITY_HEADERS | {
            "Content-Security-Policy": POLICY,
            "Cache-Control": "no-cache",
        }
        try:
            return HTMLResponse(self._index.read_bytes(), headers=headers)
        except FileNotFoundError:
            return HTMLResponse(NOT_BUILT, HTTPStatus.NOT_FOUND, headers)

    async def _send_asset(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._files.get_response(self._files.get_path(scope), scope)
            response.headers.update(SECURITY_HEADERS | {"Cache-Control": FOR_EVER})
        except HTTPException:
            response = not_found("such file in the console").response()
        await response(scope, receive, send)
