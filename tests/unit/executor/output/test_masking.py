import base64
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from headrace_executor.output.masking import MaskedStream, Masker

SECRET = "p@ss 'wörd\"/\\9"


def masker_of(*secrets):
    masker = Masker()
    masker.add(secrets)
    return masker


def streamed(masker, pieces):
    stream = MaskedStream(masker)
    return b"".join(map(stream.feed, pieces)) + stream.feed(b"", last=True)


@pytest.mark.parametrize(
    "form",
    [
        SECRET,
        quote(SECRET, safe=""),
        quote_plus(SECRET),
        json.dumps(SECRET)[1:-1],
        repr(SECRET)[1:-1],
        repr(SECRET.encode())[2:-1],
        SECRET.replace("'", "''"),
        SECRET.encode().hex(),
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_secret_is_masked_in_each_form_that_programs_print(form):
    assert masker_of(SECRET).text(f"<{form}>") == "<***>"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_inside_longer_base64_is_masked(user):
    code = base64.b64encode(f"{user}:{SECRET}!".encode()).decode()
    before, after = masker_of(SECRET).text(code).split("***")
    assert len(before) + len(after) <= len(user) + 9


def test_each_line_of_a_secret_is_masked_alone():
    masker = masker_of("{\n  first-line\r\n  second-line\n}")
    assert masker.text("{ second-line, first-line }") == "{ ***, *** }"


def test_secrets_that_overlap_are_both_masked():
    assert masker_of("abcdef", "defghi").text("<abcdefghi>") == "<***>"


def test_an_empty_or_blank_secret_masks_nothing():
    assert masker_of("", " ").text("a b") == "a b"


def test_only_what_could_begin_a_secret_is_held_back():
    stream = MaskedStream(masker_of("hunter2"))
    assert stream.feed(b"Password: ") == b"Password: "
    assert stream.feed(b"a hunt") == b"a "
    assert stream.feed(b"ress\n") == b"huntress\n"


def test_however_writes_are_cut_the_same_bytes_are_hidden():
    chance = random.Random(1)
    for _ in range(1000):
        secrets = ["".join(chance.choices("xy", k=chance.randint(2, 5))) for _ in range(2)]
        text = "".join(chance.choices("xy.", k=30))
        hidden = {
            at + step
            for secret in secrets
            for at in range(len(text))
            if text.startswith(secret, at)
            for step in range(len(secret))
        }
        cuts = sorted(chance.sample(range(30), 8))
        pieces = [text[a:b].encode() for a, b in zip([0, *cuts], [*cuts, 30], strict=True)]
        shown = streamed(masker_of(*secrets), pieces).decode()
        assert shown.replace("*", "") == "".join(c for i, c in enumerate(text) if i not in hidden)
        assert ("***" in shown) == bool(hidden)


@pytest.mark.parametrize("cut", range(1, 7))
def test_the_rest_of_a_secret_that_began_in_skipped_data_is_masked(cut):
    stream = MaskedStream(masker_of("hunter2"))
    stream.skip(b"." * 1000 + b"hunter2"[:cut])
    assert stream.feed(b"hunter2"[cut:] + b" on", last=True) == b"*** on"


def test_json_values_are_masked_in_keys_strings_and_numbers():
    value = {"k4711": ["a4711", 4711, 5, None, True]}
    masker = masker_of("4711")
    assert masker.finds_in([value])
    assert masker.data(value) == {"k***": ["a***", "***", 5, None, True]}
