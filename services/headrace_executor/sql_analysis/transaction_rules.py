"""Which statements cannot be wrapped in a transaction, in the dialects besides Postgres?

Each pattern is matched against a statement's outline: its words, each followed by a space.
"""

import re

from headrace.sqltext.dialects import DialectName

ENDS = r"(?:COMMIT|ROLLBACK)(?! (?:WORK |TRANSACTION )?TO )"
STANDARD = (
    rf"(?:BEGIN (?:$|WORK|TRANSACTION|DEFERRED|IMMEDIATE|EXCLUSIVE)|START TRANSACTION|{ENDS})"
)
NO_ROUTINE = r"(?!(?:CREATE (?:OR ALTER )?|ALTER )(?:PROC|PROCEDURE|FUNCTION|TRIGGER) )"

COMMITTING: dict[DialectName, str] = {
    "mysql": r"(?:CREATE|DROP) (?!(?:OR REPLACE )?TEMPORARY |PREPARE )"
    r"|(?:ALTER|RENAME|TRUNCATE|GRANT|REVOKE|LOCK|UNLOCK|OPTIMIZE|REPAIR|CHECK|FLUSH|RESET|CACHE"
    r"|INSTALL|UNINSTALL|ANALYZE (?:\w+ )?TABLE|SET PASSWORD|SET (?:\w+ )?TRANSACTION) ",
    "oracle": r"(?!ALTER SESSION )(?:CREATE|ALTER|DROP|RENAME|TRUNCATE|GRANT|REVOKE|COMMENT|ANALYZE"
    r"|PURGE|FLASHBACK|AUDIT|NOAUDIT) ",
    "unknown": r"(?:CREATE|ALTER|DROP|RENAME|TRUNCATE|GRANT|REVOKE) ",
}
"""The database commits before it runs these."""
REFUSED: dict[DialectName, str] = {
    "sqlite": r"(?:VACUUM|ATTACH|DETACH) "
    r"|PRAGMA (?:\S+ \. )?(?:FOREIGN_KEYS|JOURNAL_MODE|SYNCHRONOUS|WAL_CHECKPOINT) ",
    "duckdb": r"(?:(?:FORCE )?CHECKPOINT|VACUUM|ATTACH|DETACH) ",
    "sqlserver": rf"{NO_ROUTINE}(?:.* )?(?:(?:CREATE|ALTER|DROP) (?:DATABASE|FULLTEXT)"
    r"|(?:BACKUP|RESTORE) (?:DATABASE|LOG)|RECONFIGURE) ",
}
CONTROLS: dict[DialectName, str] = {
    "mysql": rf"{STANDARD}|XA |SET (?:\S+ ){{0,4}}AUTOCOMMIT ",
    "sqlite": rf"{STANDARD}|END ",
    "duckdb": rf"{STANDARD}|END |ABORT ",
    "oracle": rf"{ENDS}|(?:BEGIN|DECLARE) (?:.* )?{ENDS} ",
    "sqlserver": rf"{NO_ROUTINE}(?:.* )?(?:BEGIN (?:DISTRIBUTED )?TRAN(?:SACTION)?|{ENDS}) ",
}


def needs_no_transaction(outline: str, dialect: DialectName) -> bool:
    pattern = COMMITTING.get(dialect) or REFUSED.get(dialect)
    return pattern is not None and re.match(pattern, outline) is not None


def controls_transaction(outline: str, dialect: DialectName) -> bool:
    return re.match(CONTROLS.get(dialect, STANDARD), outline) is not None
