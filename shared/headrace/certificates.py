"""The certificates that Headrace trusts: the machine's, and the usual public ones."""

import functools
import ssl

import httpx


@functools.cache
def trusted_certificates() -> ssl.SSLContext:
    """Made once, since reading them takes longer than most requests."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context
