"""Ops that move, repeat, join and cut axes, whatever the elements are."""
