"""What a pool across hosts needs beside its ledger: shared schedules and logs, and a fence round each driver."""
