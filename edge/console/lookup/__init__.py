"""Reading what the console has stored: search, export, reports and the audit trail."""
