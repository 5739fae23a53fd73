"""The dialects besides Postgres. Real servers check the rest, in tests/integration/databases."""

import pytest

from headrace.definitions.fields import Language
from headrace.sqltext import dialects as d
from headrace.sqltext.lexer import tokens
from headrace.templates.quoting.assembly import live
from tests.unit.templates.quoting.awkward import (
    authors,
    awkward_texts,
    outside,
    pieces_of,
    refusal,
    render,
)


@pytest.mark.parametrize("dialect", d.DIALECTS[1:], ids=lambda dialect: dialect.name)
def test_no_text_leaves_its_quotes(dialect):
    prefix = "N" if dialect is d.SQLSERVER else "date "
    template = f"select {prefix}'a@', {dialect.quote_name('b@')}, 1".replace("@", "${x}")
    for text in awkward_texts(seed=1, count=100):
        sql = render("sql", template, outside(text), dialect)
        assert len(list(tokens(sql, dialect))) == 7


@pytest.mark.parametrize(
    ("dialect", "template", "text", "written"),
    [
        (d.MYSQL, '"${x}" `${x}`', 'a"\\`', '"a""\\\\`" `a"\\```'),
        (d.MYSQL, "/*!50000 '${x}' */ # ${x}", "it's", "/*!50000 'it''s' */ # ${x}"),
        (d.MYSQL, "1-${x}", "-1", "1-(-1)"),
        (d.SQLSERVER, "[${x}] '${x}'", "a]ʼ", "[a]]ʼ] N'a]ʼ'"),
        (d.SQLSERVER, "'${x}'", "a\\\nb", "'a\\\\\n\nb'"),
        (d.ORACLE, "= q'[it's ${x}]'", "]'", "= 'it''s ]'''"),
        (d.CLICKHOUSE, "'${x}' `${x}`", "\\'", "'\\\\''' `\\\\'`"),
        (d.TRINO, "'${x}'", "\\'", "'\\'''"),
        (d.SPARK, """'${x}' "${x}" `${x}`""", "'\\`", r"""'\'\\`' "'\\`" `'\```"""),
        (d.SPARK, "'${x}'", "${env:A}", r"'$\{env:A}'"),
        (d.SPARK, r"r'\d${x}\''!'", "'", r"'\\d\'\\' '!'"),
        (d.SPARK, "-- \\\n'${x}'\r'${x}'", "a", "-- \\\n'${x}'\r'a'"),
        (
            d.SPARK,
            "/*+ repartition(${x}) */* /* /*+ */ ${x}",
            "2",
            "/*+ repartition(2) */* /* /*+ */ 2",
        ),
        (d.UNKNOWN, "'${x}' ${x}", "2027-01-04", "'2027-01-04' '2027-01-04'"),
        (d.HIVE_LIKE, "'${x}'", 'a "b"; --', "'a \"b\"; --'"),
    ],
)
def test_a_value_is_written_as_its_dialect_reads(dialect, template, text, written):
    assert render("sql", template, outside(text), dialect) == written


@pytest.mark.parametrize(
    ("dialect", "template", "text", "cause"),
    [
        (d.MYSQL, "select ${x}", "1 or 1", "stands bare"),
        (d.MYSQL, "'a\\${x}'", "n", "follows a backslash"),
        (d.MYSQL, "/*!99999 '${x}' */", "*/ select 1", "/*! comment"),
        (d.MYSQL, "prepare s from 'select ''${x}'''", "it's", "read again"),
        (d.SQLSERVER, "exec(N'select ' + '${x}')", "1; drop", "read again"),
        (d.ORACLE, "execute immediate 'a' || '${x}'", "b c", "read again"),
        (d.MYSQL, "N'${x}'", "🙂", "Drop the N"),
        (d.DUCKDB, "/* it's */ '${x}'", "a\u00a0b", "unusual space"),
        (d.SQLITE, "[${x}]", "a]", "cannot escape"),
        (d.UNKNOWN, "'${x}'", "it's", "dialect is not known"),
        (d.UNKNOWN, "'${x}'", "a\\", "dialect is not known"),
        (d.UNKNOWN, "'a\\', '${x}'", "b", "databases differ"),
        (d.SPARK, "as $$ a: ${x} $$", "b$$", "read again"),
        (d.SPARK, "execute immediate 'select ${x}'", "1, 2", "read again"),
        (d.SPARK, f"set {d.SPARK_KEEPS_ESCAPES}=true; '${{x}}'", "it's", "needs an escape"),
        (d.with_spark_conf({d.SPARK_KEEPS_ESCAPES: "TRUE"}), "'${x}'", "a\\", "needs an escape"),
        (d.HIVE_LIKE, "'${x}'", "${env:A}", "Hive"),
    ],
)
def test_a_value_that_could_be_read_otherwise_is_refused(dialect, template, text, cause):
    assert cause in refusal("sql", template, outside(text), dialect=dialect)


def test_an_authors_value_is_escaped_as_hive_reads_it():
    assert render("sql", "'${x}'", authors("it's"), d.HIVE_LIKE) == "'it\\'s'"


def test_before_the_dialect_is_known_a_comment_of_any_hides_a_reference():
    pieces = pieces_of("sql", "select '#${x}' # ${y}")
    assert [each.source for each in live(pieces, Language.SQL)] == ["${x}"]
