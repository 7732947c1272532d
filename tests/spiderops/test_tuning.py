import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from spiderops.tuning import new_threads_on_one_core


def cores_of_a_new_thread():
    with ThreadPoolExecutor(1) as threads:
        return threads.submit(os.sched_getaffinity, 0).result()


def test_only_the_threads_of_the_block_are_kept_on_one_core():
    allowed = os.sched_getaffinity(0)
    with new_threads_on_one_core():
        kept = cores_of_a_new_thread()
    assert len(kept) == 1 and kept <= allowed
    assert cores_of_a_new_thread() == allowed


HEAPS = """
import ctypes, sys, threading
from spiderops.tuning import share_one_heap
if sys.argv[1] == "shared":
    share_one_heap()
together = threading.Barrier(5)
for _ in range(4):
    threading.Thread(target=lambda: (bytearray(9000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


def test_threads_share_one_heap():
    def heaps(how):
        return subprocess.run([sys.executable, "-c", HEAPS, how], capture_output=True, text=True).stderr.count("Arena")

    assert heaps("shared") == 1 < heaps("as usual")
