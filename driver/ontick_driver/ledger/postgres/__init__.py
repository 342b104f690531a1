"""The ledger of a pool across hosts. Only with the `pool` extra can this be imported."""
