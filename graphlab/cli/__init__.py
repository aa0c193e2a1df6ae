"""The `graphlab` command."""
