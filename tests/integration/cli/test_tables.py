"""The commands that show tables, and the same reads from Python."""

from headrace import Client
from tests.integration.tables.test_catalog import connection, copy, sql
from tests.support.api import workflow


def test_tables_are_listed_shown_and_drawn_with_their_lineage(api, headrace):
    assert "No job is known" in headrace("tables").stderr
    jobs = [copy(one + other, one, other) for one, other in ("ab", "bc", "bd", "cb")]
    api.apply(connection(), workflow(*jobs, sql("call", "call refresh()")))
    [_, line] = headrace("tables", "--search", ".D").stdout.splitlines()
    assert line.split() == ["dw/public.d", "no", "update", "w/bd"]
    shown = headrace("table", "dw/b").stdout
    assert all(each in shown for each in ("w/ab, w/cb", "w/call, whose writes are unknown", "id"))
    assert headrace("lineage", "dw/a", "--downstream").stdout == (
        "dw/public.a\n\nFeeds\n"
        "  dw/public.b  by w/ab\n"
        "    dw/public.c  by w/bc\n"
        "      dw/public.b  by w/cb  (see above)\n"
        "    dw/public.d  by w/bd\n"
    )
    with Client(api.workspace, url=api.url, token=api.token) as client:
        assert client.tables() == headrace.json("tables")["items"]
        assert client.table("dw/b") == headrace.json("table", "dw/b")
        assert len(client.lineage("dw/d", direction="upstream", depth=1)["edges"]) == 1
