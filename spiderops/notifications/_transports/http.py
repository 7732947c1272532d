"""One HTTP request, and what its answer means for a retry.

It is asynchronous only because that gives a deadline for the whole request, which a socket's timeout is not.
"""

import asyncio
import json
import ssl
import time
from collections.abc import Callable, Mapping
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from pathlib import Path

import httpx

from spiderops.notifications._transports.parcel import DeliveryError

DEADLINE_SECONDS = 10
_THROTTLED_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 3600
_MAX_REPLY_BYTES = 4096
# These are about the message. A wrong login or address can be put right, and the page must still be there then.
_PERMANENT = (400, 410, 413, 422)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def encode(content: object) -> bytes:
    return json.dumps(content, ensure_ascii=False).encode()


async def request(
    method: str,
    url: str,
    ca_file: Path | None,
    body: bytes | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    login: tuple[str, str] | None = None,
    quote: Callable[[str], str] | None = None,
) -> None:
    """An error never names the address. It has the reply's text only through `quote`, which takes out secrets."""
    sent = {"User-Agent": "SpiderOps", "Accept-Encoding": "identity", **(headers or {})}
    if body is not None:
        sent["Content-Type"] = "application/json"
    try:
        target = httpx.URL(url.strip())
        client = httpx.AsyncClient(verify=_tls(ca_file), timeout=None, trust_env=target.host not in _LOOPBACK)
        async with (
            asyncio.timeout(DEADLINE_SECONDS),
            client,
            client.stream(method, target, content=body, headers=sent, auth=login, follow_redirects=False) as response,
        ):
            if response.is_success:
                return
            detail = quote(await _text(response)) if quote and response.status_code in _PERMANENT else ""
    except TimeoutError:
        raise DeliveryError(f"no answer in {DEADLINE_SECONDS} s") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol):
        raise DeliveryError("url: expected an http or https address") from None
    except httpx.ConnectError as error:
        hint = "; set ca_file in the site file" if "CERTIFICATE_VERIFY_FAILED" in str(error) else ""
        raise DeliveryError(f"cannot connect: {error}{hint}") from None
    except (httpx.HTTPError, OSError) as error:
        raise DeliveryError(f"the connection broke ({type(error).__name__})") from None
    raise failure(response.status_code, detail, response.headers.get("Retry-After", ""))


def failure(status: int, detail: str = "", retry_after: str = "") -> DeliveryError:
    if 300 <= status < 400:
        detail = "redirects are not followed; give the final address"
    pause = _seconds(retry_after) if status in (429, 503) else None
    if pause is None:
        pause = _THROTTLED_SECONDS if status == 429 else 0
    text = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}" + (f": {detail}" if detail else "")
    return DeliveryError(text, is_permanent=status in _PERMANENT, pause_seconds=pause)


def _seconds(retry_after: str) -> float | None:
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else int(retry_after)
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 1), _LONGEST_PAUSE_SECONDS)


async def _text(response: httpx.Response) -> str:
    text = b""
    async for chunk in response.aiter_raw():
        text += chunk
        if len(text) > _MAX_REPLY_BYTES:
            # Cutting it might leave half a secret, which `quote` would not know.
            return ""
    return text.decode(errors="replace")


@cache
def _tls(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise DeliveryError(f"ca_file: expected certificates in PEM form in {ca_file}") from None
