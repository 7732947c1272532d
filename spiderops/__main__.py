import sys

from spiderops.cli import main

sys.exit(main())
