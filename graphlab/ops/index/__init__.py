"""Ops that read, write or find positions that are data."""
