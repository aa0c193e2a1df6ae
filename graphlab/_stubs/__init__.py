"""What editors and type checkers see of the generated API. `make generate` writes the stubs.

A stub beside a module would hide its source from mypy, so each module imports its stub from here
under `TYPE_CHECKING`. At run time there are only these empty base classes.
"""


class Methods:
    __slots__ = ()


class NumpyMethods:
    __slots__ = ()
