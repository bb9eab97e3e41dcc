"""People and the ledger, in SQLite."""
