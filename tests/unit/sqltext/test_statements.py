import random

import pytest

from headrace.sqltext.statements import UnclosedError, split

WHOLE = [
    "select 1",
    "select 'a;b', 'it''s;', '\\', \"a;\"\"b\"",
    "select 'ab?', '50%', ':x', '$1'",
    "select E'\\';', e'\\\\', date'\\'",
    "select E'a'\n'\\';'",
    "select U&'a;' as a$$, $1, 1-1/1",
    "select $$;$$, $ü$ $$; $ü$",
    "select /* ; /* ; */ ' */ 1 -- ; '\n+ 1",
    "(select 1)",
    "/*+ SeqScan(t) */ select 1",
    "DO $x$ BEGIN INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); END $x$",
    "create function f() returns int begin /* */ atomic select 1; "
    "select case when true then 1 end; select 1 as end; end",
    "CREATE OR REPLACE PROCEDURE p() BEGIN ATOMIC END",
    "create function f(begin atomic) returns int return 1",
    "create rule r as on insert to t do also (insert into a values (1); delete from b)",
    "begin",
    "end",
]
BETWEEN = [";", ";\n", " ;\r\n", ";;", "; -- it's;\r\n", " -- a\n;", "; /* ; */ ;"]


def test_a_script_is_cut_into_the_statements_that_it_was_made_of():
    chance = random.Random(1)
    for _ in range(500):
        script, expected = "", []
        for text in chance.choices(WHOLE, k=4):
            expected.append((text, script.count("\n") + 1))
            script += text + chance.choice(BETWEEN)
        assert [(each.text, each.line) for each in split(script)] == expected


@pytest.mark.parametrize("text", WHOLE)
def test_the_last_statement_needs_no_semicolon(text):
    assert [each.text for each in split(f"\ufeff{text}\n")] == [text]


@pytest.mark.parametrize("script", ["", " \n", ";;", "-- a", "/* a */;\n/*+ b */"])
def test_comments_alone_are_no_statement(script):
    assert split(script) == []


@pytest.mark.parametrize("opener", ["'", "E'", '"', "$x$", "/*"])
def test_an_unclosed_quote_is_an_error_with_its_line(opener):
    with pytest.raises(UnclosedError, match=r"line 3: .* never closed") as caught:
        split(f"select 1;\nselect\n{opener}a;\nselect 2")
    assert opener in str(caught.value)
