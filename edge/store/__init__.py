"""All that a desk stores, and all of its SQL. The console keeps its sites and its audit trail with these too."""
