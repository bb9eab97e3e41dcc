"""Topics, messages and the uplink that delivers the ledger."""
