"""Cuts a batch of T-SQL into statements, which need no `;` between them."""

from collections.abc import Iterator
from itertools import pairwise

from headrace.sql_lineage.words import Words, keywords
from headrace.sqltext.dialect import Dialect

TEMPORARY = "hr0temp0"
"""It starts the name of a `#table`, or of a variable that is a table."""
CHANGES = frozenset({"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"})
STARTS = CHANGES | keywords(
    "CREATE ALTER DROP TRUNCATE EXEC EXECUTE DECLARE SET USE IF ELSE WHILE BEGIN END COMMIT "
    "ROLLBACK SAVE PRINT RETURN THROW RAISERROR BULK GRANT REVOKE DENY WITH WAITFOR DBCC BREAK "
    "CONTINUE GOTO OPEN CLOSE DEALLOCATE RESTORE BACKUP"
)
CONTINUING = frozenset(
    {"UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "THEN", "BULK", ".", "@"}
)
ROUTINES = frozenset({"PROC", "PROCEDURE", "FUNCTION", "TRIGGER", "VIEW"})


def statements_of(batch: str, dialect: Dialect) -> Iterator[tuple[Words, int]]:
    """Each with the number of lines before it."""
    batch = with_temporary_names(batch, dialect)
    whole = Words.of(batch, dialect)
    is_routine = whole.next in ("CREATE", "ALTER") and ROUTINES.intersection(whole.words[1:4:2])
    lines = counted = 0
    is_conditional = False
    for start, end in pairwise([0, *(() if is_routine else cuts(whole)), len(whole.words)]):
        if tokens := [each for each in whole.tokens[start:end] if each.text != ";"]:
            lines, counted = lines + batch.count("\n", counted, tokens[0].start), tokens[0].start
            words = Words(tokens)
            if is_conditional and words.take("CREATE TABLE"):
                words = Words.of(f"CREATE TABLE IF NOT EXISTS {words.text}", dialect)
            is_conditional = words.next == "IF" or (is_conditional and words.next == "BEGIN")
            yield words, lines


def with_temporary_names(batch: str, dialect: Dialect) -> str:
    whole = Words.of(batch, dialect)
    words, parts, done = whole.words, [], 0
    tables = {
        words[at + 1]
        for at, word in enumerate(words)
        if word == "@"
        and (words[at + 2 : at + 3] == ["TABLE"] or words[at + 2 : at + 4] == ["AS", "TABLE"])
    }
    for token, following in pairwise(whole.tokens):
        if token.text == "#" or (token.text == "@" and following.keyword in tables):
            parts += [batch[done : token.start], TEMPORARY + "at_" * (token.text == "@")]
            done = token.end
    return "".join(parts) + batch[done:]


def cuts(batch: Words) -> Iterator[int]:
    words, cases = [*batch.words, "", ""], 0
    seen: list[str] = []
    for at in batch.outermost():
        word = words[at]
        if word == "CASE" or (cases and word == "END"):
            cases += 1 if word == "CASE" else -1
        elif word == ";":
            yield at
            seen = []
        elif word in STARTS and not cases:
            if seen and not goes_on(seen, words[at - 1], *words[at : at + 3]):
                yield at
                seen = []
            seen.append(word)
        elif not seen or word == "VALUES":
            seen.append(word)


def goes_on(seen: list[str], previous: str, word: str, following: str, third: str) -> bool:
    """`seen` has the statement's first word, and those since that could have started another."""
    kind = next((each for each in seen if each != "WITH"), "WITH")
    if previous in CONTINUING or (kind in ("GRANT", "REVOKE", "DENY") and previous in (kind, ",")):
        return True
    match word:
        case "WITH":
            return following == "(" or third not in ("AS", "(")
        case "SET":
            return previous in ("UPDATE", "DELETE") or (kind == "UPDATE" and "SET" not in seen)
        case "IF":
            return kind in ("DROP", "ALTER") and following == "EXISTS" and third != "("
        case "SELECT" | "EXEC" | "EXECUTE" if kind == "INSERT":
            return not {"SELECT", "VALUES", "EXEC", "EXECUTE"}.intersection(seen)
        case "ALTER" | "DROP":
            return kind == "ALTER" and following in ("COLUMN", "CONSTRAINT")
    return word in CHANGES and (kind == "WITH" or previous == "ON")
