"""How the URL of a Connection must start, for each use of it."""

DATABASE = ("postgresql://", "mysql://", "duckdb://", "sqlite://", "jdbc:")
"""The schemes that messages list. That of any other dialect is accepted too."""
WEB = ("http://", "https://")
HIVE = ("thrift://",)
