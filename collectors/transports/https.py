"""A controller's web API, through whichever controller of the pair answers."""

import hashlib
import ssl
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import httpx

from collectors.records import CollectionError
from collectors.transports import DeadlineExceeded, RefusedRequest
from collectors.transports._pair import CONNECT_SECONDS, Pair
from collectors.transports._reply import Reply, read_piece
from collectors.transports._wording import in_plain_words

#: Of the request that this thread is making.
_deadline: ContextVar[float] = ContextVar("deadline")


class HttpsClient:
    def __init__(
        self,
        urls: Sequence[str],
        *,
        user: str,
        password: str,
        ca_file: Path | None = None,
        fingerprints: Collection[str] = (),
    ) -> None:
        """With `fingerprints` (SHA-256, in lower-case hex), only those certificates are trusted, by any name."""
        self._pair = Pair([url.rstrip("/") for url in urls])
        self._client = httpx.Client(
            auth=(user, password),
            verify=_pinned_context(frozenset(fingerprints)) if fingerprints else _tls_context(ca_file),
            headers={"Accept": "application/json", "Accept-Encoding": "gzip"},
            event_hooks={"response": [_check_packing]},
            limits=httpx.Limits(keepalive_expiry=120),
            # A site's web proxy has no way into the management network.
            trust_env=False,
        )

    def get(self, path: str, deadline: float) -> str:
        return self._pair.ask(lambda url, by: self._send("GET", url + path, by), deadline)

    def post(self, body: str, headers: Mapping[str, str], deadline: float) -> str:
        """To the URL as it was given."""
        return self._pair.ask(lambda url, by: self._send("POST", url, by, body, headers), deadline)

    def _send(
        self,
        method: str,
        url: str,
        deadline: float,
        content: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> str:
        seconds = max(deadline - time.monotonic(), 0.01)
        timeout = httpx.Timeout(seconds, connect=min(seconds, 2 * CONNECT_SECONDS))
        late = DeadlineExceeded(f"{url}: no full reply in time")
        _deadline.set(deadline)
        try:
            request = self._client.build_request(method, url, content=content, headers=headers, timeout=timeout)
            with _freed_at_once(self._client.send(request, stream=True)) as response, Reply() as body:
                if response.status_code != httpx.codes.OK:
                    hint = "; check the user and password" if response.status_code == 401 else ""
                    raise RefusedRequest(f"{url}: HTTP {response.status_code}{hint}", response.status_code)
                for chunk in response.iter_bytes():
                    body.add(chunk)
                    if time.monotonic() > deadline:
                        raise late
                return body.text()
        except httpx.ConnectTimeout:
            raise CollectionError(f"{url}: no connection in time") from None
        except httpx.TimeoutException:
            raise late from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            hint = "; set `ca_file` or `fingerprints` in the site file" if is_untrusted else ""
            raise CollectionError(f"{url}: {in_plain_words(error)}{hint}") from error

    def close(self) -> None:
        self._client.close()


@contextmanager
def _freed_at_once(response: httpx.Response) -> Iterator[httpx.Response]:
    """A response and its stream refer to each other. Thousands would wait for the garbage collector, pinning pages."""
    try:
        yield response
    finally:
        response.close()
        response.stream = httpx.ByteStream(b"")


class _Socket(ssl.SSLSocket):
    def recv(self, buflen: int = 1024, flags: int = 0) -> bytes:
        """httpx times each read by itself, so headers that trickle in would hold a request for ever."""
        if (remaining := _deadline.get() - time.monotonic()) <= 0:
            raise TimeoutError
        self.settimeout(remaining)
        return read_piece(lambda buffer: self.recv_into(buffer, len(buffer), flags), buflen)


@cache
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 turns on checks of form that the self-signed certificates of controllers fail.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.sslsocket_class = _Socket
    return context


@cache
def _pinned_context(fingerprints: frozenset[str]) -> ssl.SSLContext:
    class PinnedSocket(_Socket):
        def do_handshake(self, block: bool = False) -> None:
            """The pin is checked as part of the handshake, so that the password goes to no other."""
            super().do_handshake(block)
            offered = hashlib.sha256(self.getpeercert(binary_form=True) or b"").hexdigest()
            if offered not in fingerprints:
                raise ConnectionError(f"its certificate is not among `fingerprints` (it offers {offered})")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.sslsocket_class = PinnedSocket
    return context


def _check_packing(response: httpx.Response) -> None:
    """httpx unpacks each read whole. With gzip within gzip, one read could fill the memory."""
    if response.headers.get("Content-Encoding", "").lower() not in ("", "identity", "gzip"):
        raise CollectionError(f"{response.url}: expected a reply that is plain, or gzipped once")
