"""Reaching whichever controller of a pair answers."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from collectors.records import CollectionError
from collectors.transports import DeadlineExceeded, RefusedRequest, ReplyTooLarge

#: A controller that has not taken the connection by now is away, not busy.
CONNECT_SECONDS = 5
#: As the status of a RefusedRequest, whatever the protocol.
LOGIN_REFUSED = 401
# Repeating a wrong password would lock the account.
_LOGIN_PAUSE_SECONDS = 15 * 60

_Reply = TypeVar("_Reply")


def is_struggling(error: CollectionError) -> bool:
    """True if the controller is there, but has more to do than it can."""
    is_busy = isinstance(error, RefusedRequest) and error.status in (429, 503)
    return is_busy or isinstance(error, DeadlineExceeded | ReplyTooLarge)


class Pair:
    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = list(urls)
        self._refusal: RefusedRequest | None = None
        self._retry_login_at = 0.0

    def ask(self, request: Callable[[str, float], _Reply], deadline: float) -> _Reply:
        """`request` takes a controller's URL and the deadline for it."""
        if self._refusal and time.monotonic() < self._retry_login_at:
            raise self._refusal.with_traceback(None)
        failures: list[CollectionError] = []
        urls = self._urls
        for tried, url in enumerate(urls):
            # A controller that hangs must leave its partner time to answer.
            now = time.monotonic()
            try:
                if now >= deadline:
                    raise DeadlineExceeded(f"{url}: no full reply in time")
                reply = request(url, now + (deadline - now) / (len(urls) - tried))
            except CollectionError as error:
                if isinstance(error, RefusedRequest) and error.status < 500 and not is_struggling(error):
                    if error.status == LOGIN_REFUSED:
                        self._refusal, self._retry_login_at = error, time.monotonic() + _LOGIN_PAUSE_SECONDS
                    raise
                failures.append(error)
            else:
                # Stay with the one that answered: each change of controller costs an interval.
                self._urls = urls[tried:] + urls[:tried]
                return reply
        if len(failures) == 1 or all(isinstance(failure, RefusedRequest) for failure in failures):
            raise failures[0]
        raise (DeadlineExceeded if any(map(is_struggling, failures)) else CollectionError)(
            "; ".join(map(str, failures))
        )
