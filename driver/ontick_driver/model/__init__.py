"""The records that the ledger keeps, and the words for them. Nothing here does anything."""
