"""Tell who wrote a row of the same characters or words as were enrolled."""
