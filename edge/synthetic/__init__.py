"""Made-up signers and forms, for the demo, the tests and training."""
