import os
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
