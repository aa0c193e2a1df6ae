"""`python -m graphlab`."""

import sys

from graphlab.cli.commands import main

sys.exit(main())
