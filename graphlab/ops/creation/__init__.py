"""Ops that make arrays from their parameters."""
