"""Text that tries to leave its quotes, and a short way to put it into a template."""

import random

import pytest

from headrace.definitions.fields import Language
from headrace.sqltext.dialects import POSTGRES
from headrace.templates.pieces import TemplateError, Value
from headrace.templates.quoting.assembly import join
from headrace.templates.scanner import scan

FRAGMENTS = [
    *"'\"\\`$#;&|()<>{}[]*?!~%=/:@,- \t\n\r\x01\x7f\x1b\u2028\u00a0",
    *["''", '"""', "'''", "\\\\", "\\'", "\\n", "\\x41", "\\\n", "\r\n", "\n\n", "--", "/*", "*/"],
    *["$(echo run)", "`echo run`", "${HOME}", "${x}", "#{1+1}", "a[$(echo run)]", "{1+1}", "%s"],
    *["EOF", "\nEOF\n", "\n\tEOF\n", "EOF)", "$$", "$q$", "$body$", "..", "%2e", "-n", "esac"],
    *["plain", "7", "two words", "größe", "订单", "🙂"],
]


def awkward_texts(seed, count):
    """The empty text, each fragment, and `count` mixtures of them."""
    return ["", *FRAGMENTS, *mixtures(seed, count)]


def mixtures(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(FRAGMENTS, k=chance.randint(2, 8))) for _ in range(count)]


def outside(text, **marks):
    return Value(text, text, outside=True, **marks)


def authors(text, **marks):
    return Value(text, text, **marks)


def secret(text):
    return Value(text, text, masked=True)


def pieces_of(language, template, names=("x", "y")):
    return scan(template, Language(language), names, "${}")


def render(language, template, x=None, dialect=POSTGRES, **values):
    values["x"] = x
    pieces = pieces_of(language, template, values)
    return join(pieces, Language(language), lambda each: values[each.source[2:-1]], dialect)


def refusal(language, template, x=None, **values):
    with pytest.raises(TemplateError) as caught:
        render(language, template, x, **values)
    return str(caught.value)
