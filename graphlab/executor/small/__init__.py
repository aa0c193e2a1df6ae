"""Neighbouring steps on small matrices, as one nest. Nothing here knows a target."""
