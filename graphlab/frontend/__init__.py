"""What symbols and arrays share: operators, generated functions, names, scopes and switches.

It imports `ops` and what lies below, and neither of the two classes.
"""
