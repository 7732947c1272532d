import contextlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


def run(main, *arguments):
    """A plugin's exit code and output."""
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output, pytest.raises(SystemExit) as end:
        main([str(each) for each in arguments])
    return end.value.code, output.buffer.getvalue().decode()


@contextlib.contextmanager
def serving(status, body, tls=None):
    """The address of a server with one reply, and the paths that it was asked for."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(status if self.headers["Authorization"] == "Bearer secret" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/", paths
        finally:
            server.shutdown()
