"""Tell who wrote a page, whatever its text."""
