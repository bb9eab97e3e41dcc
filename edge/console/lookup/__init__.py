"""The queries that read across the console's stores: search, export, reports and the audit trail.

Long ones run on a connection of their own, so that they never hold up arriving verdicts.
"""
