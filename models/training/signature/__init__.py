"""Training of the signature descriptor network and decision network."""
