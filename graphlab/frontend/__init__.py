"""What symbols and arrays share: their operators, and functions generated from the registry."""
