"""A controller's web API, through whichever controller of the pair answers."""

import ssl
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import httpx

from collectors.records import CollectionError
from collectors.text import decode
from collectors.transports import DeadlineExceeded, RefusedRequest, check_size

# Repeating a wrong password would lock the account.
_LOGIN_PAUSE_SECONDS = 15 * 60


class HttpsClient:
    def __init__(self, urls: Sequence[str], *, user: str, password: str, ca_file: Path | None = None) -> None:
        self._urls = [url.rstrip("/") for url in urls]
        self._refusal: RefusedRequest | None = None
        self._retry_login_at = 0.0
        self._client = httpx.Client(
            auth=(user, password),
            verify=_tls_context(ca_file),
            headers={"Accept": "application/json"},
            limits=httpx.Limits(keepalive_expiry=120),
            # A site's web proxy has no way into the management network.
            trust_env=False,
        )

    def get(self, path: str, deadline: float) -> str:
        if self._refusal and time.monotonic() < self._retry_login_at:
            raise self._refusal.with_traceback(None)
        failures: list[CollectionError] = []
        urls = self._urls
        for tried, url in enumerate(urls):
            # A controller that hangs must leave its partner time to answer.
            share = (deadline - time.monotonic()) / (len(urls) - tried)
            try:
                body = self._get(url + path, share)
            except CollectionError as error:
                if isinstance(error, RefusedRequest) and error.status < 500:
                    if error.status == httpx.codes.UNAUTHORIZED:
                        self._refusal, self._retry_login_at = error, time.monotonic() + _LOGIN_PAUSE_SECONDS
                    raise
                failures.append(error)
            else:
                # Stay with the one that answered: each change of controller costs an interval.
                self._urls = urls[tried:] + urls[:tried]
                return body
        if len(failures) == 1 or all(isinstance(failure, RefusedRequest) for failure in failures):
            raise failures[0]
        raise CollectionError("; ".join(map(str, failures)))

    def _get(self, url: str, timeout: float) -> str:
        deadline = time.monotonic() + timeout
        late = DeadlineExceeded(f"{url}: no full reply in time")
        if timeout <= 0:
            raise late
        body = bytearray()
        try:
            with self._client.stream("GET", url, timeout=timeout) as response:
                if response.status_code != httpx.codes.OK:
                    hint = "; check the user and password" if response.status_code == 401 else ""
                    raise RefusedRequest(f"{url}: HTTP {response.status_code}{hint}", response.status_code)
                for chunk in response.iter_bytes():
                    body += chunk
                    check_size(len(body))
                    if time.monotonic() > deadline:
                        raise late
        except httpx.TimeoutException:
            raise late from None
        except httpx.HTTPError as error:
            hint = "; set `ca_file` in the site file" if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
            raise CollectionError(f"{url}: {error or type(error).__name__}{hint}") from error
        return decode(bytes(body))

    def close(self) -> None:
        self._client.close()


@cache
def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca_file)
    # Python 3.13 turns on checks of form that the self-signed certificates of controllers fail.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
