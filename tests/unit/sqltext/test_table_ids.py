import random

import pytest

from headrace.sql_lineage.namespace import Namespace
from headrace.sql_lineage.table_ids import full_name, id_of, name_of, split_id
from headrace.sqltext.dialects import DIALECTS
from headrace.sqltext.table_names import Part


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda each: each.name)
def test_an_id_reads_back_as_its_table(dialect):
    dice, namespace = random.Random(1), Namespace(dialect)
    for _ in range(200):
        texts = ("".join(dice.choices('aBü ./"`[]:(*', k=dice.randint(1, 4))) for _ in range(2))
        table = namespace.table([Part(text, quoted=True) for text in texts])
        connection, name = split_id(id_of("dw", name_of(table, dialect)))
        assert (connection, namespace.named(name)) == ("dw", table)


@pytest.mark.parametrize(
    ("kind", "name"), [("file", "in/a.csv"), ("api", "https://x.example/a"), ("table", "s.t")]
)
def test_what_needs_no_connection_is_never_taken_for_one(kind, name):
    full = full_name(kind, "", name)
    assert split_id(id_of("", full)) == ("", full)
