"""Reading and writing files: graphs as JSON, arrays, and tables of text.

It works on raw buffers, and imports `ops` and what lies below.
"""

import re

from graphlab._names import defer_modules

SURROGATE = re.compile("[\ud800-\udfff]")
"""What a Python string may hold, but UTF-8 cannot."""
TOO_NEW = "it is corrupt, or needs a newer graphlab"

defer_modules(__name__)
