import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.checks.graphs import Ancestry, walk
from headrace.checks.validation import check
from headrace.definitions.catalog import Catalog
from headrace.definitions.kinds.registry import from_body, to_body
from headrace.definitions.parsing.loader import load
from headrace.portability.inline_secrets import seal
from headrace_api.definition_store.yaml_export import portable, to_yaml
from tests.unit.definitions.samples import EVERYTHING, definitions, name_for

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
SCRAPS = [*"\n\t :-#&*!|>'\"%@`{}[],?\\$\0é", "${", "#{", "<<: ", "---\n", "&a ", "*a", ": ", "- "]
ODD_VALUES = [None, "", "x", "${x}", "#{", -1, 1e99, True, [], [None], [[]], {}, {"": {}}, {"a": 1}]

characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
scraps = st.sampled_from(
    [*sorted(set(SCRAPS) - {"\0"}), "\r", "\x85", "no", "~", "<<", "1", "...", "a"]
)
texts = st.lists(scraps | characters, max_size=8).map("".join)
data = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


def go_through(text):
    """All that the api does with a file."""
    loaded = load(text, "f")
    found = loaded.problems + check(loaded.documents, Catalog())
    for problem in found:
        assert 1 <= problem.line <= text.count("\n") + 1
        assert "\n" not in problem.message and "something else" not in problem.message
    for document in loaded.documents:
        assert loaded.problems or not document.gaps
        if not found:
            sealed, _ = seal(document.definition, name_for)
            assert from_body(to_body(portable(sealed))) == portable(document.definition)


def places(value):
    for key in range(len(value)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


@pytest.mark.parametrize("seed", range(3))
def test_a_file_with_slips_of_the_keyboard_only_gives_problems(seed):
    chance = random.Random(seed)
    for _ in range(60):
        text = EVERYTHING
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(["", *SCRAPS]) + text[at + chance.randint(0, 3) :]
        go_through(text)


@pytest.mark.parametrize("seed", range(3))
def test_any_value_under_any_key_only_gives_problems(seed):
    chance = random.Random(seed)
    sound = json.dumps([to_body(each) for each in definitions(EVERYTHING)])
    for _ in range(100):
        bodies = json.loads(sound)
        for holder, key in chance.sample(list(places(bodies)), chance.randint(1, 4)):
            if isinstance(key, str) and chance.random() < 0.3:
                holder[chance.choice([key[1:], key + "s", "", "[key]"])] = holder.pop(key)
            else:
                holder[key] = chance.choice(ODD_VALUES)
        go_through(json.dumps(bodies, indent=1))


@SEEDED
@given(texts, texts, data)
def test_whatever_is_exported_loads_as_it_was(text, key, value):
    jobs = [
        {"name": "a", "type": "http", "query": {key: text}, "json": value, "for_each": [value]},
        {"name": "007", "type": "bash", "after": ["null", "-"], "args": [text], "script": text},
    ]
    written = {"kind": "Workflow", "name": "no", "tags": [key], "params": {"p": text}, "jobs": jobs}
    bodies = [to_body(from_body(written))] * 2
    for exported in (to_yaml(bodies), json.dumps(bodies)):
        assert json.dumps([to_body(each) for each in definitions(exported)]) == json.dumps(bodies)


@SEEDED
@given(st.fixed_dictionaries({n: st.lists(st.sampled_from("abcde"), max_size=2) for n in "abcde"}))
def test_loops_and_ancestors_agree_with_a_plain_search(graph):
    reached = {name: set(needed) for name, needed in graph.items()}
    for _ in graph:
        reached = {name: seen.union(*(graph[n] for n in seen)) for name, seen in reached.items()}
    loops, ancestry = walk(graph).loops, Ancestry(graph, ())
    assert bool(loops) == any(name in reached[name] for name in graph)
    for loop in loops:
        assert all(b in graph[a] for a, b in zip(loop, [*loop[1:], loop[0]], strict=True))
    for name in () if loops else graph:
        assert {other for other in graph if ancestry.may_need(name, other)} == reached[name]
