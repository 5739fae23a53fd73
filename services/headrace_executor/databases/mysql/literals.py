"""Writes literals that mean the same to MySQL in every `sql_mode`."""


def mysql_text(text: str) -> str:
    return f"_utf8mb4 X'{text.encode().hex()}'"


def mysql_schema(parts: list[str]) -> str:
    return mysql_text(parts[-2]) if len(parts) > 1 else "database()"
