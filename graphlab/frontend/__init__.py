"""What symbols and arrays share: operators, generated functions, names, scopes and switches.

It imports `ops` and what lies below, and neither of the two classes.
"""

from graphlab._names import defer_modules

defer_modules(__name__)
