"""Telling someone. A driver decides inside its transaction, and sends from an outbox on other threads."""
