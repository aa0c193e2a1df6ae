"""Ops that treat each element alone, and so fuse into loops."""
