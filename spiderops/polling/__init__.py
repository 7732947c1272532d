"""Getting records from sources and saved captures into the database, exactly once."""
