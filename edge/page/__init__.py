"""From a file to pages, and from a page to the ink on it."""
