import pytest

from headrace.sqltext.database_identity import identity_of

# The URLs of one row reach one database, and no two rows reach the same.
DATABASES = [
    [
        "postgresql://db.example/dw",
        " postgres://ada:p%40ss@DB.example:5432/dw?sslmode=require",
        "jdbc:postgresql://db.example./dw?user=bob&currentSchema=sales",
        "postgresql:///dw?host=db.example",
        "postgresql://db.example/other?dbname=dw",
    ],
    ["postgresql://db.example/DW"],
    ["postgresql://db.example:5433/dw", "postgresql://db.example/dw?port=5433"],
    ["postgresql://localhost/dw", "postgresql://127.0.0.1/dw", "postgresql://[::1]:5432/dw"],
    ["postgresql://a,b:5432/dw", "postgresql://b,a/dw"],
    ["mysql://db.example/shop", "jdbc:mariadb://db.example:3306/crm"],
    ["mssql://db.example/DW", "jdbc:sqlserver://db.example:1433;databaseName=dw;password=a@b"],
    ["jdbc:sqlserver://db.example;instanceName=two;databaseName=dw"],
    ["oracle://db.example/orcl", "jdbc:oracle:thin:ada/secret@//db.example:1521/ORCL"],
    ["sqlite:///data/a.db", "jdbc:sqlite:/data/./a.db", "sqlite:////data//a.db?mode=ro"],
    ["duckdb:///data/a.db"],
    ["jdbc:db2://db.example/one"],
    ["jdbc:db2://db.example/two"],
    ["sftp://ada@files.example/in", "sftp://bob@files.example/in/"],
]


def test_urls_have_one_identity_exactly_if_they_reach_one_database():
    found = [{repr(identity_of(url, {})) for url in urls} for urls in DATABASES]
    assert [each for each in found if len(each) > 1] == []
    assert len(set().union(*found)) == len(DATABASES)


@pytest.mark.parametrize("url", ["duckdb://", "sqlite:///:memory:"])
def test_a_database_in_memory_is_shared_with_none(url):
    assert identity_of(url, {}) is None
