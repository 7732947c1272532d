"""`python -m spiderops.simulator serve|history FOLDER`, as the demo runs it."""

import os
import sys
import threading
from pathlib import Path

from spiderops.tuning import allow_many_files, tune_for_many_threads

if __name__ == "__main__":
    action, folder = sys.argv[1], Path(sys.argv[2])
    if action == "serve":
        from spiderops.simulator._simulator import Simulator

        allow_many_files()
        tune_for_many_threads()
        Simulator(folder).run(threading.Event())
    else:
        import django

        # Live data comes first.
        os.nice(5)
        django.setup()
        from spiderops.simulator._history import write_history

        write_history(folder)
