import random
import struct

import pytest

from headrace_executor.replication.log.changes import UNCHANGED, Collapser
from headrace_executor.replication.log.decoder import Decoder
from headrace_executor.replication.log.relations import Relations, Snapshot
from headrace_executor.replication.log.shapes import Shape, why_unfit
from headrace_executor.replication.source.setup import server_lacks
from headrace_executor.rows.lines import CELL_END, NO_VALUE

NAMES = ["id", "n", "body"]
PART = {"name": "t", "kind": "r", "is_logged": True, "is_heir": False, "file": 1, "order": NAMES}
PART |= {"column_versions": "", "defaulted": [], "identity": ["id"], "attachment": ""}
COLUMN = {"type": 25, "modifier": -1, "is_generated": False, "labels": []}
SHAPE = Shape(
    oid=7,
    name="t",
    columns=[{"number": n, "name": name, **COLUMN} for n, name in enumerate(NAMES, 1)],
    last_number=3,
    key=["id"],
    is_deferrable=False,
    membership=1,
    parts={7: PART},
)


def random_change(chance, table):
    """Makes it in the table, and gives it as the log has it: its kind, the old row and the new."""
    key, other = (b"%d" % chance.randrange(8) for _ in range(2))
    n, body = chance.choice([b"", b"n", b"t\\", NO_VALUE]), b"%f" % chance.random()
    if key not in table:
        table[key] = [key, n, body]
        return b"I", None, [key, n, body]
    old, was = table.pop(key), [key, NO_VALUE, NO_VALUE]
    if chance.random() < 0.2:
        return b"D", was, None
    new, is_kept = key if other in table else other, chance.random() < 0.6
    table[new] = [new, n, old[2] if is_kept else body]
    return b"U", None if new == key else was, [new, n, UNCHANGED if is_kept else body]


def framed(body):
    return b"d%bw%b%b" % ((len(body) + 29).to_bytes(4), bytes(24), body)


def row_message(kind, old, new):
    def cells(tag, row):
        marks = {NO_VALUE: b"n", UNCHANGED: b"u"}
        written = (
            marks.get(cell) or b"t%b%b" % (len(cell).to_bytes(4), cell) for cell in row or ()
        )
        return tag + b"\0\3" + b"".join(written) if row else b""

    return framed(kind + (7).to_bytes(4) + cells(b"K", old) + cells(b"N", new))


def apply(changes, table):
    """As the target does: it fails if a row is not there, or is there already."""
    leaving = [row.split(CELL_END) for row in changes.updated + changes.moved]
    kept = [(cells[:3], table.pop(cells[3 if cells[3:] else 0])) for cells in leaving]
    for key in changes.deleted:
        del table[key]
    rows = [[o if c == UNCHANGED else c for c, o in zip(*pair, strict=True)] for pair in kept]
    for row in rows + [row.split(CELL_END) for row in changes.inserted]:
        assert row[0] not in table
        table[row[0]] = row


@pytest.mark.parametrize("seed", range(30))
def test_changes_collapse_to_the_same_table_wherever_the_stream_is_cut(seed):
    chance, source, target = random.Random(seed), {}, {}
    columns = (b"%c%b\0" % (n == "id", n.encode()) + struct.pack(">Ii", 25, -1) for n in NAMES)
    stream = framed(b"R\0\0\0\7public\0t\0d\0\3" + b"".join(columns))
    for lsn in range(1, 30):
        stream += framed(b"B" + struct.pack(">QQI", lsn, 0, lsn))
        stream += b"".join(row_message(*random_change(chance, source)) for _ in range(5))
        stream += framed(b"C\0" + struct.pack(">QQQ", lsn, lsn + 1, 0))
    stream += b"d\0\0\0\x16k" + struct.pack(">QQ?", 99, 0, False)
    relations = Relations([SHAPE], {"t": SHAPE}, Snapshot(0, frozenset()), set())
    decoder = Decoder(relations, b"marker", None)
    while stream:
        cut = chance.choice([1, 4, 30, 700])
        decoder.add([stream[:cut]])
        stream = stream[cut:]
        while not decoder.missing:
            decoder.decode(until_commit=chance.random() < 0.5)
        if chance.random() < 0.2 or not stream:
            batch = decoder.batch()
            for changes in batch.changes.values():
                apply(changes, target)
    assert (target, batch.position.lsn) == (source, 99)


def test_rows_that_share_a_deferrable_key_for_a_while_are_told_apart():
    collapser = Collapser(SHAPE.model_copy(update={"is_deferrable": True}))
    table = {b"1": [b"1", b"a", b""], b"2": [b"2", b"b", b""]}
    for old, new, name in ((1, 2, b"a"), (2, 3, b"b"), (2, 3, b"a"), (3, 4, b"b")):
        collapser.update([b"%d" % old, name, b""], [b"%d" % new, name, UNCHANGED])
    apply(collapser.take(), table)
    assert table == {b"3": [b"3", b"a", b""], b"4": [b"4", b"b", b""]}


def test_a_snapshot_tells_transactions_apart_where_their_ids_wrap_around():
    top = 2**32
    snapshot = Snapshot.parse(f"{top - 2}:{top + 5}:{top - 2},{top + 3}")
    seen = [xid for xid in (top - 3, top - 2, top - 1, 3, 4, 5, 6) if snapshot.sees(xid)]
    assert seen == [top - 3, top - 1, 4]


def test_a_generated_column_in_the_identity_is_refused_where_it_would_stop_updates():
    shape = SHAPE.model_dump()
    shape["columns"][2]["is_generated"], shape["parts"][7]["identity"] = True, NAMES
    assert why_unfit(Shape(**shape), 17) is None
    assert why_unfit(Shape(**shape), 18).endswith("ALTER TABLE t REPLICA IDENTITY DEFAULT;")


def test_a_server_that_is_not_set_up_gets_a_command_for_each_lack():
    server = {"me": "etl", "wal_level": "replica", "may_replicate": False, "may_on_rds": False}
    server |= {
        "slots": 4,
        "other_slots": 4,
        "senders": 0,
        "other_senders": 0,
        "waits_for_any": True,
    }
    lines = "\n".join(server_lacks(server)).splitlines()
    assert [line for line in lines if not line.startswith("--")] == [
        "ALTER SYSTEM SET wal_level = logical;",
        "GRANT rds_replication TO etl;",
        "ALTER SYSTEM SET max_replication_slots = 14;",
        "ALTER SYSTEM SET max_wal_senders = 10;",
        "ALTER SYSTEM SET synchronous_standby_names = 'standby_name';",
        "SELECT pg_reload_conf();",
    ]
