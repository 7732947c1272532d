"""One HTTPS server for all simulated arrays, as a Web Services Proxy would be."""

import base64
import hmac
import json
import re
import ssl
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from spiderops.simulator._array_replies import array_reply
from spiderops.simulator._world import World


class HttpsServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, world: World, port: int, folder: Path) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.world = world
        self.authorization = b"Basic " + base64.b64encode(b"monitor:" + (folder / "password").read_bytes())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "certificate.pem", folder / "certificate-key.pem")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no news."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: HttpsServer

    def do_GET(self) -> None:
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        world, reply = self.server.world, None
        found = re.fullmatch(r"/devmgr/v2/storage-systems/([^/]+)(.*)", self.path)
        if found and found[1] in world.layout.arrays:
            with world.lock:
                reply = array_reply(world, world.layout.arrays.index(found[1]), found[2])
        if reply is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = json.dumps(reply).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Every poll would be a line."""
