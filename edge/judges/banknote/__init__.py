"""Name the value of a banknote, from the notes that were enrolled on this desk."""
