"""Writes the files that follow from the code: run `make generate`."""
