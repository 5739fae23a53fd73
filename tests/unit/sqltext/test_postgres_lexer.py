import random

from headrace.sqltext.postgres_lexer import COARSE, FINE, tokens
from headrace.sqltext.tokens import Kind

PARTS = [*"'\"\\$;-/*&#eEuUbn1 \n\0ü", "$$", "$a$", "--", "/*", "*/", "''"]


def test_passing_over_runs_finds_the_same_semicolons_and_comments():
    def marks(sql, grain):
        found = tokens(sql, grain=grain)
        return [each for each in found if each.text == ";" or each.kind is Kind.COMMENT]

    chance = random.Random(1)
    for _ in range(5000):
        # A comment between two parts of one string is inside a token for only one of the two.
        sql = "".join(chance.choices(PARTS, k=10))
        sql = sql.replace("\n", " ") if "--" in sql else sql
        assert marks(sql, COARSE) == marks(sql, FINE)
