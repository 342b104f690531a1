"""What happens: planning, the ledger, running, and the use cases that front ends call."""
