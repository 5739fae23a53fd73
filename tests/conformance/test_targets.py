"""Every database as the target of a `sync`."""


def test_a_load_creates_its_table_or_is_refused_before_it_changes_anything(sync, database, db):
    rows = database("postgres").at(sql="select 1 as id, 'a' as name")
    if db.engine.refusal:
        assert db.engine.refusal in sync(rows, db.at("t", create=True), fails=True)
        assert db.tables() == []
    else:
        assert sync(rows, db.at("t", create=True), keys="id") == 1
        assert (db("select * from t"), db.tables()) == ([(1, "a")], ["t"])
