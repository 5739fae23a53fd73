"""What is made of an HTTP answer's headers and bytes."""

import asyncio
import gzip
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headrace_executor.http.exchange import LARGEST_BODY, NetworkError, asked_wait, read

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("120", 120),
        ("0.2", 1),
        ("Mon, 04 Jan 2027 12:02:00 GMT", 120),
        ("Monday, 04-Jan-27 12:02:00 GMT", 120),
        ("Mon Jan  4 12:02:00 2027", 120),
        ("Mon, 04 Jan 2027 11:00:00 GMT", 0),
        ("-5", 0),
        ("soon", 0),
        ("9" * 400, 10**9),
    ],
)
def test_retry_after_is_seconds_or_a_date(text, seconds):
    assert asked_wait(httpx.Headers({"Retry-After": text}), NOW) == seconds


def test_a_date_counts_from_the_servers_own_clock():
    sent = {"Date": "Mon, 04 Jan 2027 10:00:00 GMT", "Retry-After": "Mon, 04 Jan 2027 10:00:30 GMT"}
    assert asked_wait(httpx.Headers(sent), NOW) == 30


WORDS = ["Mon,", "04", "Jan", "2027", "0", "9" * 20, "12:02:00", "25:61", "GMT", "+9999", "-", ""]


@given(st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join))
def test_any_retry_after_gives_a_wait(text):
    assert asked_wait(httpx.Headers({"Retry-After": text}), NOW) >= 0


def answer(body, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    request = httpx.Request("GET", "http://site.test")
    stream = httpx.ByteStream(body)
    return asyncio.run(read(httpx.Response(200, headers=named, stream=stream, request=request)))


@pytest.mark.parametrize(
    ("body", "invalid_in"),
    [
        (b"caf\xe9", "utf-8"),
        ("caf\ufffd".encode(), None),
        ("café".encode("utf-16"), None),
        (("é" * LARGEST_BODY).encode(), None),
    ],
    ids=["latin-1", "its own U+FFFD", "utf-16", "cut within a character"],
)
def test_only_bytes_that_are_not_text_count_as_replaced(body, invalid_in):
    assert answer(body).invalid_in == invalid_in


def test_every_member_of_a_gzip_body_is_read():
    assert answer(gzip.compress(b"a") + gzip.compress(b"b"), content_encoding="gzip").text == "ab"


@pytest.mark.parametrize("padding", [b"\0\0", b"\r\n"])
@pytest.mark.parametrize("encoding", ["gzip", "x-gzip"])
def test_padding_after_a_gzip_body_is_passed_over(encoding, padding):
    assert answer(gzip.compress(b"a") + padding, content_encoding=encoding).text == "a"


@pytest.mark.parametrize("name", ["base64", "binary", "idna"])
def test_a_name_that_is_no_character_set_means_utf8(name):
    assert answer("é".encode(), content_type=f"text/plain; charset={name}").text == "é"


def test_a_gzip_body_that_breaks_off_is_no_answer():
    with pytest.raises(NetworkError, match="breaks off"):
        answer(gzip.compress(b"abc" * 99)[:-9], content_encoding="gzip")
