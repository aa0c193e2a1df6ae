"""Reading and writing files."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")
"""What a Python string may hold, but UTF-8 cannot."""
TOO_NEW = "it is corrupt, or needs a newer graphlab"
