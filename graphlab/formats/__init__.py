"""Reading and writing files."""

TOO_NEW = "it is corrupt, or needs a newer graphlab"
