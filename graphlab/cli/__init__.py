"""The `graphlab` command: its subcommands, the runner for MXNet's scripts, and the demo.

It may import anything, and only `__main__` imports it.
"""
