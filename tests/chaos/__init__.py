"""Faults against real parts. `make test` runs the short form; `make chaos` multiplies it by CHAOS_SCALE."""

import os

SCALE = int(os.environ.get("CHAOS_SCALE", "1"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
