import subprocess
import sys

# Prints by how many MiB the heap grows while twenty waiting threads get, in turns, replies of many short lengths.
READERS = """
import ctypes, socket, threading
from collectors.transports._ssh_connection import _ReadAheadSocket
from spiderops.tuning import share_one_heap

share_one_heap()
libc = ctypes.CDLL(None)
libc.sbrk.restype = ctypes.c_size_t

def answer(theirs):
    while reply := theirs.recv(2**16):
        theirs.sendall(len(reply).to_bytes(2))

before, ours = libc.sbrk(0), []
for near, far in (socket.socketpair() for _ in range(20)):
    ours.append(near)
    threading.Thread(target=answer, args=[_ReadAheadSocket(fileno=far.detach())], daemon=True).start()
for length in range(16, 1000, 16):
    for each in ours:
        each.sendall(bytes(length))
        assert each.recv(2) == length.to_bytes(2)
print((libc.sbrk(0) - before) / 2**20)
"""


def test_short_replies_do_not_grow_the_heap_for_each_thread():
    run = subprocess.run([sys.executable, "-c", READERS], capture_output=True, check=True, timeout=60)
    assert float(run.stdout) < 5
