import random
import sqlite3

import pytest

from headrace.sqltext import dialects as d
from headrace.sqltext.statements import UnclosedError, split

MYSQL_STATEMENTS = [
    "select 'a\\';', \"b;\", `c;``` # d;\n, 1--1",
    "/*!40101 SET a = ';' */, b = 1",
    "create procedure p() begin end",
    "create definer=`a`@`%` procedure p(begin int) l: begin declare continue handler for not found "
    "begin set @a = 1; end; select begin, end from t order by begin desc; end l",
    "create function f() returns int begin case a when 1 then set b = case when c then if(d, 1, 2) "
    "end; else begin do 1; end; end case; repeat do 1; until a end repeat; return 1; end",
    "create trigger g before insert on t for each row if new.a then set new.b = 1; "
    "if (new.c) then set new.b = if(1, 2, 3); end if; end if",
    "create trigger g before insert on t for each row set new.end = case when 1 then 2 end",
    "create procedure if not exists p() while a do do 1; end while",
    "create event e on schedule every 1 day do begin do 1; do 2; end",
    "create table event (begin int, end int)",
    "begin not atomic do 1; end",
    "begin",
    "drop procedure if exists p",
]


def texts(sql, dialect):
    return [statement.text for statement in split(sql, dialect)]


def test_mysql_statements_are_found_in_any_order_with_or_without_a_delimiter():
    chance = random.Random(1)
    for _ in range(20):
        some = chance.choices(MYSQL_STATEMENTS, k=8)
        assert texts(";\r\n".join(some) + "; -- end;", d.MYSQL) == some
        mark = chance.choice(["$$", "//", ";;", "|"])
        script = f"delimiter {mark}\r\n" + "".join(f"{text}{mark}\n" for text in some)
        assert texts(script + "DELIMITER ;\ndo 1; do 2", d.MYSQL) == [*some, "do 1", "do 2"]


def test_a_backslash_escapes_as_the_sql_mode_says():
    assert len(split(r"select 'a\'; select 'b'", d.in_sql_mode("NO_BACKSLASH_ESCAPES"))) == 2
    assert len(split(r'select "a\"; select 1', d.in_sql_mode("ANSI_QUOTES"))) == 2
    with pytest.raises(UnclosedError, match="line 2"):
        split("do 1;\nselect 'a\\'", d.MYSQL)


def test_sqlite_agrees_on_where_its_statements_end():
    statements = [
        "create temp trigger g after update of begin on t when (a) begin select case a when 1 "
        "then 2 end; update t set end = 1; end",
        "select [a;], `b;`, 'c\\' /* /* ; */, 1",
        "begin immediate",
    ]
    assert all(sqlite3.complete_statement(f"{text};") for text in statements)
    assert texts(";".join(statements), d.SQLITE) == statements


def test_only_go_on_a_line_of_its_own_cuts_t_sql():
    first = "declare @a int; select [b]];\nGO\n], '\ngo\n' as go;"
    script = f"{first}\r\n go -- next\r\n/*\nGO\n*/ print 1\nGO 2\n"
    assert [(s.text, s.line) for s in split(script, d.SQLSERVER)] == [
        (first, 1),
        *[("print 1", 9)] * 2,
    ]


def test_pl_sql_keeps_its_semicolons_and_ends_at_a_slash():
    block = "create or replace package body p as procedure a is begin x := 4\n/ 2; end; end;"
    script = f"select q'[it's;]' from dual;\n{block}\n/\ndrop table t\n/\nbegin null; end;"
    expected = ["select q'[it's;]' from dual", block, "drop table t", "begin null; end;"]
    assert texts(script, d.ORACLE) == expected


@pytest.mark.parametrize(
    ("dialect", "first"),
    [
        (d.DUCKDB, r"select $a$;$a$, e'\';', '\'"),
        (d.CLICKHOUSE, "select 'a\\';', `b\\`;` # c;\n, $$;$$"),
        (d.TRINO, "with function f() returns int begin return 1; end select f(), '\\'"),
        (d.SPARK, r"""select 'a\';', r'\', R"\", "b;", `c;\` /* /* ; */ ; */, $$;$$"""),
        (d.SPARK, "select /*+ broadcast(a) */* -- ;\\\n;\nfrom a"),
        (d.SPARK, "begin declare n int = 0; while n < 2 do set n = n + 1; end while; end"),
        (d.SPARK, "begin if a then begin select case when b then 1 end; end; end if; end"),
        (d.SPARK, "create temporary function f(n int) returns int return if(n > 0, 1, 0)"),
        (d.HIVE_LIKE, r"""select 'a\';', "b;", `c;`"""),
    ],
)
def test_each_dialect_has_quotes_of_its_own(dialect, first):
    assert texts(f"{first}; select 2;", dialect) == [first, "select 2"]


@pytest.mark.parametrize(
    ("dialect", "sql", "outside", "controls"),
    [
        (d.MYSQL, "/*!50003 create*/ table t (n int)", True, False),
        (d.MYSQL, "create temporary table t (n int)", False, False),
        (d.MYSQL, "set session autocommit = 0", False, True),
        (d.MYSQL, "rollback to a", False, False),
        (d.MYSQL, "begin not atomic do 1; end", False, False),
        (d.SQLITE, "pragma foreign_keys = on", True, False),
        (d.SQLITE, "begin immediate", False, True),
        (d.DUCKDB, "create table t (n int)", False, False),
        (d.ORACLE, "truncate table t", True, False),
        (d.ORACLE, "begin p; commit; end;", False, True),
        (d.SQLSERVER, "print 1; begin tran; delete t; commit", False, True),
        (d.SQLSERVER, "create proc p as begin tran; commit", False, False),
        (d.SQLSERVER, "if 1 = 1 create database a", True, False),
    ],
)
def test_what_allows_no_transaction_around_it_is_known(dialect, sql, outside, controls):
    [statement] = split(sql, dialect)
    assert (statement.outside_transaction, statement.controls_transaction) == (outside, controls)
