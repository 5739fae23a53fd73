import random

import pytest

from headrace.sqltext.table_patterns import TableName, TablePattern, TablePatterns


@pytest.mark.parametrize(
    ("patterns", "taken"),
    [
        (["public.*"], "public.orders public.Orders public.tmp_a"),
        (["!tmp_*", "*.*"], "public.orders public.Orders sales.orders"),
        (["ORDER?"], "public.orders public.Orders"),
        (['"Orders"', "s*.o*"], "public.Orders sales.orders"),
        (['public."*"'], ""),
    ],
)
def test_wildcards_ignore_case_and_quoted_names_are_exact(patterns, taken):
    names = ["public.orders", "public.Orders", "public.tmp_a", "sales.orders", "sales.tmp_b"]
    found = TablePatterns(patterns, "public")
    assert [name for name in names if found.take(TableName.parse(name))] == taken.split()


@pytest.mark.parametrize("text", ["", "!", "a.b.c", "a.", 'a."b', "a;b"])
def test_what_is_no_pattern_is_refused(text):
    with pytest.raises(ValueError, match="is not a pattern"):
        TablePattern.parse(text)


def test_any_name_survives_as_text_and_matches_itself():
    chance = random.Random(0)
    for _ in range(1000):
        parts = (
            "".join(chance.choices("aA.\"`[]*?! ;$\n'é", k=chance.randint(1, 5))) for _ in "st"
        )
        table = TableName(*parts)
        assert TableName.parse(str(table)) == table
        assert TablePatterns([str(table)], "").take(table, by_name=True)
