"""What people and programs ask for. These reach a driver only through the ledger and a wake-up."""
