"""Every change to the ledger that a driver or a command makes. Each runs inside the caller's transaction."""
