"""`inkgate demo`: a whole site on loopback, with made-up signers."""
