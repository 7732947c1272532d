"""`python -m spiderops.simulator serve|history FOLDER`, as the demo runs it."""

import os
import resource
import sys
import threading
from pathlib import Path

if __name__ == "__main__":
    action, folder = sys.argv[1], Path(sys.argv[2])
    if action == "serve":
        from spiderops.simulator._simulator import Simulator

        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))
        Simulator(folder).run(threading.Event())
    else:
        import django

        # Live data comes first.
        os.nice(5)
        django.setup()
        from spiderops.simulator._history import write_history

        write_history(folder)
