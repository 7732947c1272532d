#!/usr/bin/env python
"""The `spiderops` command, in an environment that is already prepared."""

import sys

from spiderops.cli import main

if __name__ == "__main__":
    sys.exit(main())
