"""Simulated servers and arrays that hang, trickle bytes or send without end."""

import contextlib
import threading
import time
from collections import Counter
from unittest import mock

from collectors.transports._ssh_transport import SSH_ERRORS
from spiderops.simulator import _https, _ssh

_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"
#: What is sent first, what is then sent again and again, and the seconds in between.
_WAYS = {
    "hangs": (b"", b"", 0.2),
    "trickles": (_HEADERS, b"x", 0.2),
    "trickles headers": (b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", 0.2),
    "floods": (_HEADERS, b"x" * 2**16, 0),
}


@contextlib.contextmanager
def misbehaving(world, ways):
    """`ways` is by the name of a server or array. Gives how often each was asked."""
    over, asked = threading.Event(), Counter()
    answer_command, answer_request = _ssh._Session._answer, _https._Handler._answer

    def misbehave(name, send, is_closed=lambda: False):
        asked[name] += 1
        start, filler, pause = _WAYS[ways[name]]
        with contextlib.suppress(*SSH_ERRORS):
            send(start)
            while not (over.is_set() or is_closed()):
                send(filler)
                time.sleep(pause)

    def command(session, channel, text):
        if (name := world.layout.hosts[session.host]) not in ways:
            return answer_command(session, channel, text)
        # Not in one of the simulator's few workers.
        return threading.Thread(target=misbehave, args=(name, channel.sendall, lambda: channel.closed)).start()

    def request(handler, reply, content_type):
        if not (name := next((part for part in handler.path.split("/") if part in ways), None)):
            return answer_request(handler, reply, content_type)
        handler.close_connection = True
        return misbehave(name, handler.wfile.write)

    with mock.patch.object(_ssh._Session, "_answer", command), mock.patch.object(_https._Handler, "_answer", request):
        try:
            yield asked
        finally:
            over.set()
