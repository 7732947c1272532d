"""Sending mail through the site's SMTP server."""

import contextlib
import smtplib
import socket
import ssl
import threading
from collections.abc import Sequence
from email.message import EmailMessage
from pathlib import Path
from typing import NamedTuple

from spiderops.notifications._wording import clean, fit, one_line
from spiderops.site import Site

__all__ = ["MailError", "Refusal", "send_mail"]

_TIMEOUT_SECONDS = 20
_DEADLINE_SECONDS = 40
_MAX_REPLY_BYTES = 200


class MailError(Exception):
    def __init__(self, text: str, *, is_permanent: bool = False) -> None:
        super().__init__(text)
        #: The server refused this very mail. A bad login or certificate is not permanent: it can be put right.
        self.is_permanent = is_permanent


class Refusal(NamedTuple):
    is_permanent: bool
    text: str


def send_mail(site: Site, mail: EmailMessage, to: Sequence[str], ca_file: Path | None = None) -> dict[str, Refusal]:
    """Returns the addresses that were refused. If they all were, it raises MailError."""
    try:
        with contextlib.closing(_connect(site, ca_file)) as server:
            # The socket's timeout starts again with each byte.
            deadline = threading.Timer(_DEADLINE_SECONDS, _hang_up, [server])
            deadline.daemon = True
            deadline.start()
            try:
                _log_in(site, server, ca_file)
                refused = server.send_message(mail, site.mail.sender, list(to))
                # The mail is accepted, whatever becomes of the goodbye.
                with contextlib.suppress(OSError):
                    server.quit()
            finally:
                deadline.cancel()
    except (OSError, ValueError) as error:
        is_permanent, text = _explain(error)
        where = f"{site.mail.host}:{site.mail.port}"
        raise MailError(f"cannot send mail through {where}: {text}", is_permanent=is_permanent) from None
    return {address: _refusal(*reply) for address, reply in refused.items()}


def _connect(site: Site, ca_file: Path | None) -> smtplib.SMTP:
    if site.mail.tls == "implicit":
        context = ssl.create_default_context(cafile=ca_file)
        return smtplib.SMTP_SSL(site.mail.host, site.mail.port, timeout=_TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(site.mail.host, site.mail.port, timeout=_TIMEOUT_SECONDS)


def _log_in(site: Site, server: smtplib.SMTP, ca_file: Path | None) -> None:
    if site.mail.tls == "starttls":
        server.starttls(context=ssl.create_default_context(cafile=ca_file))
    if site.mail.user and site.mail.password:
        server.login(site.mail.user, site.mail.password.read())


def _hang_up(server: smtplib.SMTP) -> None:
    if sock := server.sock:
        with contextlib.suppress(OSError):
            sock.shutdown(socket.SHUT_RDWR)


def _explain(error: Exception) -> Refusal:
    # These two could quote the password.
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return Refusal(False, f"the login was refused ({error.smtp_code}); check mail.user and mail.password")
    if isinstance(error, UnicodeError):
        return Refusal(False, "the host, user or password has a character that SMTP cannot carry")
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        refusals = {address: _refusal(*reply) for address, reply in error.recipients.items()}
        text = "; ".join(f"{address}: {each.text}" for address, each in refusals.items())
        return Refusal(all(each.is_permanent for each in refusals.values()), text)
    if isinstance(error, smtplib.SMTPResponseException):
        refusal = _refusal(error.smtp_code, error.smtp_error)
        return Refusal(refusal.is_permanent and isinstance(error, smtplib.SMTPDataError), refusal.text)
    return Refusal(False, str(error) or type(error).__name__)


def _refusal(code: int, reply: bytes | str) -> Refusal:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return Refusal(code >= 500, f"{code} {fit(one_line(clean(text)), _MAX_REPLY_BYTES)}")
