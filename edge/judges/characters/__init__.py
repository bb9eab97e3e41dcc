"""Who wrote this row? It holds the characters or words that were enrolled."""
