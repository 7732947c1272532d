"""Ways to reach what is watched. Every call has a deadline and a limit on the size of the reply."""

from dataclasses import dataclass
from typing import Protocol

from collectors.records import CollectionError

MAX_REPLY_BYTES = 64 * 2**20


class DeadlineExceeded(CollectionError):
    pass


class ReplyTooLarge(CollectionError):
    pass


class RefusedRequest(CollectionError):
    """A web server answered, but with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, slots=True)
class CommandResult:
    stdout: str
    stderr: str
    status: int

    @property
    def was_killed(self) -> bool:
        return not 0 <= self.status < 128

    def require_status(self, *accepted: int) -> None:
        if self.status not in accepted:
            raise CollectionError(f"the command failed with status {self.status}: {self.stderr.strip()[:300]}")


class Shell(Protocol):
    def run(self, script: str, timeout: float) -> CommandResult:
        """Run a POSIX shell script of one line. Raises CollectionError unless it ends in time."""

    def close(self) -> None: ...


def check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise ReplyTooLarge(f"the reply passed the limit of {MAX_REPLY_BYTES // 2**20} MiB")
