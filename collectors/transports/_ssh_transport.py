"""paramiko's transport, for a connection that runs a short command every second or so for months.

A paramiko channel wakes its caller at each step, which costs more than parsing the reply. Here the connection's own
thread sees a command through (RFC 4254, sections 5 and 6), and wakes the caller once. This rests on paramiko's private
names, so pyproject.toml holds it to one major version, and tests/collectors/test_shells.py tries it on OpenSSH.
"""

import contextlib
import struct
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

import paramiko
from paramiko import Message, common

from collectors.records import CollectionError
from collectors.transports import CommandResult, ReplyTooLarge
from collectors.transports._reply import Reply
from collectors.transports._watchdog import watchdog

#: What paramiko raises when a connection fails.
SSH_ERRORS = (paramiko.SSHException, OSError, EOFError)

# What a server may send before it hears from us.
_WINDOW_BYTES = 2**19
_PACKET_BYTES = 2**15
_OPEN_SESSION = common.cMSG_CHANNEL_OPEN + b"\0\0\0\7session"
_EXEC_AND_ANSWER = b"\0\0\0\4exec\1"
_LOOK_SECONDS = 1

# Its stubs leave out the private names.
_Paramiko: Any = paramiko.Transport


class _EveryChannel(dict[int, bool]):
    """paramiko keeps the number of each channel that it ever had, which on a large site is a gigabyte a day."""

    def __contains__(self, number: object) -> bool:
        return True

    def __setitem__(self, number: int, seen: bool) -> None:
        pass


class _Command:
    """Stands among paramiko's channels."""

    def __init__(self, send: Callable[[Message], None], line: str, stdout: Reply, stderr: Reply) -> None:
        self._send, self._line, self._stdout, self._stderr = send, line.encode(), stdout, stderr
        #: Nothing is sent or added to the replies once it has ended.
        self._lock = threading.Lock()
        #: The server's number for the channel, as it is sent.
        self._theirs = b""
        self._unacknowledged, self._has_output_ended = 0, False
        self.is_started = False
        self.status: int | None = None
        self.error: Exception | None = None
        self.ended = threading.Event()

    def take(self, kind: int, message: Message) -> None:
        with self._lock:
            if self.ended.is_set():
                return
            if kind == common.MSG_CHANNEL_OPEN_SUCCESS:
                self._theirs = message.get_bytes(4)
                self._say(common.cMSG_CHANNEL_REQUEST, _EXEC_AND_ANSWER + _number(len(self._line)) + self._line)
            elif kind == common.MSG_CHANNEL_SUCCESS:
                self.is_started = True
            elif kind == common.MSG_CHANNEL_DATA:
                self._add(self._stdout, message.get_binary())
            elif kind == common.MSG_CHANNEL_EXTENDED_DATA:
                message.get_int()
                self._add(self._stderr, message.get_binary())
            elif kind == common.MSG_CHANNEL_REQUEST:
                self._take_request(message)
            elif kind == common.MSG_CHANNEL_EOF:
                self._has_output_ended = True
            elif kind == common.MSG_CHANNEL_OPEN_FAILURE:
                self.error = paramiko.ChannelException(message.get_int(), message.get_binary().decode(errors="replace"))
            elif kind == common.MSG_CHANNEL_FAILURE:
                self.error = paramiko.SSHException("the server refused to run a command")
            is_whole = self._has_output_ended and self.status is not None
            if is_whole or self.error or kind == common.MSG_CHANNEL_CLOSE:
                self._end()

    def abandon(self) -> None:
        with self._lock, contextlib.suppress(*SSH_ERRORS):
            if not self.ended.is_set():
                self._end()

    def _unlink(self) -> None:
        """paramiko calls this when the connection ends. The status may have come before the last of the output."""
        if not self.ended.is_set():
            self.status = None
            self.ended.set()

    def _take_request(self, message: Message) -> None:
        name, wants_answer = message.get_binary(), message.get_boolean()
        if name == b"exit-status":
            self.status = message.get_int()
        elif wants_answer:
            # That is how sshd's ClientAliveInterval asks.
            self._say(common.cMSG_CHANNEL_FAILURE)

    def _add(self, reply: Reply, chunk: bytes) -> None:
        try:
            reply.add(chunk)
        except ReplyTooLarge as error:
            self.error = error
            return
        self._unacknowledged += len(chunk)
        if self._unacknowledged > _WINDOW_BYTES // 4:
            self._say(common.cMSG_CHANNEL_WINDOW_ADJUST, _number(self._unacknowledged))
            self._unacknowledged = 0

    def _end(self) -> None:
        try:
            if self._theirs:
                self._say(common.cMSG_CHANNEL_CLOSE)
        finally:
            self.ended.set()

    def _say(self, kind: bytes, rest: bytes = b"") -> None:
        self._send(Message(kind + self._theirs + rest))


def _number(value: int) -> bytes:
    return value.to_bytes(4)


def _handler(kind: int, usual: Callable[[Any, Message], None]) -> Callable[[Any, Message], None]:
    return lambda channel, message: (
        channel.take(kind, message) if isinstance(channel, _Command) else usual(channel, message)
    )


class Transport(_Paramiko):
    _channel_handler_table: ClassVar = {
        kind: _handler(kind, usual) for kind, usual in _Paramiko._channel_handler_table.items()
    }

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.channels_seen = _EveryChannel()

    def run_command(self, line: str, deadline: float) -> CommandResult:
        """Raises TimeoutError at the deadline. A slow command costs only its channel, and the others go on."""
        with Reply() as stdout, Reply() as stderr:
            command = _Command(self._send_user_message, line, stdout, stderr)
            with self.lock:
                number = self._next_channel()
                self._channels.put(number, command)
            opening = _OPEN_SESSION + struct.pack(">III", number, _WINDOW_BYTES, _PACKET_BYTES)
            try:
                with watchdog(deadline, self.close):
                    self._send_user_message(Message(opening))
                self._wait_for(command, deadline)
            finally:
                command.abandon()
            if command.error:
                raise command.error
            if (status := command.status) is None:
                raise CollectionError("the command was cut off before its end")
            return CommandResult(stdout.text(), stderr.text(), status)

    def _wait_for(self, command: _Command, deadline: float) -> None:
        while not command.ended.wait(min(deadline - time.monotonic(), _LOOK_SECONDS)):
            if not self.is_active():
                command._unlink()
            elif time.monotonic() >= deadline:
                if not command.is_started:
                    # It is the connection that is silent.
                    self.close()
                raise TimeoutError
        if not (command.is_started or command.error or self.is_active()):
            raise self.get_exception() or EOFError()

    def _parse_channel_open_success(self, message: Message) -> None:
        if not self._is_for_command(common.MSG_CHANNEL_OPEN_SUCCESS, message):
            super()._parse_channel_open_success(message)

    def _parse_channel_open_failure(self, message: Message) -> None:
        if not self._is_for_command(common.MSG_CHANNEL_OPEN_FAILURE, message):
            super()._parse_channel_open_failure(message)

    def _is_for_command(self, kind: int, message: Message) -> bool:
        if isinstance(channel := self._channels.get(message.get_int()), _Command):
            channel.take(kind, message)
            return True
        message.rewind()
        return False
