"""How writing becomes a reference: proposed by one login and, for a known person, approved by another."""
