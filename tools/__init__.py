"""For maintainers: the writers of `make generate`, and the report of a run on a GPU."""
