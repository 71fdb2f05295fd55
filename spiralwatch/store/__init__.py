"""SQL: the tables, their migrations, and every query."""
