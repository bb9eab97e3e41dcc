"""One judge for each kind of document."""
