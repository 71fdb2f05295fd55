"""SQL: the tables, their migrations, and every query."""

from spiralwatch.store import guard as guard  # so that its tables are always in the metadata
