"""`typing.NamedTuple` in half the time, for modules whose annotations are strings.

Python's own compiles each of those strings, which adds up over the classes that a bind loads.
"""

import collections
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple
else:

    class _Maker(type):
        def __new__(cls, name, bases, scope):
            fields = list(scope["__annotations__"])
            defaults = [scope.pop(field) for field in fields if field in scope]
            made = collections.namedtuple(name, fields, defaults=defaults)
            for key, value in scope.items():
                setattr(made, key, value)
            return made

    NamedTuple = type.__new__(_Maker, "NamedTuple", (), {})
