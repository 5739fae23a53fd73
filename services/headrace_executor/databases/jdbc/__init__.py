"""Any database, through an uploaded JDBC driver."""
