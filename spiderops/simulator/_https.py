"""One HTTPS server for all simulated arrays: REST as behind a Web Services Proxy, and CIM-XML."""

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
from spiderops.simulator._sfa_replies import sfa_reply
from spiderops.simulator._world import World

_CIM_REQUEST = re.compile(
    r'<IMETHODCALL NAME="(?P<method>GetInstance|EnumerateInstances)">.*?'
    r'(?:CLASSNAME NAME|INSTANCENAME CLASSNAME)="(?P<class>\w+)"',
    re.DOTALL,
)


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
        found = re.fullmatch(r"/devmgr/v2/storage-systems/([^/]+)(.*)", self.path)
        world = self.server.world
        if (number := self._admit(found and found[1], range(world.layout.first_sfa))) is not None:
            assert found
            with world.lock:
                reply = None if world.is_array_down(number) else array_reply(world, number, found[2])
            self._answer(None if reply is None else json.dumps(reply), "application/json")

    def do_POST(self) -> None:
        request = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 65536)).decode(errors="replace")
        found, world = re.fullmatch(r"/([^/]+)/cimom", self.path), self.server.world
        if (number := self._admit(found and found[1], range(world.layout.first_sfa, world.layout.array_count))) is None:
            return
        asked = _CIM_REQUEST.search(request)
        headers = [self.headers.get(name) for name in ("CIMOperation", "CIMObject", "CIMMethod")]
        if not asked or headers != ["MethodCall", "root/ddn", asked["method"]]:
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        with world.lock:
            reply = None if world.is_array_down(number) else sfa_reply(world, number, asked["method"], asked["class"])
        self._answer(reply, 'application/xml; charset="utf-8"')

    def _admit(self, name: str | None, served: range) -> int | None:
        """The array's number, if it is there to be asked."""
        world = self.server.world
        number = next((each for each in served if world.layout.arrays[each] == name), None)
        if world.is_cut_off() or (number is not None and world.is_array_down(number)):
            self.close_connection = True
        elif not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            self.send_error(HTTPStatus.UNAUTHORIZED)
        elif number is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return number
        return None

    def _answer(self, reply: str | None, content_type: str) -> None:
        if reply is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = reply.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Every poll would be a line."""
