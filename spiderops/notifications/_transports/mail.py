"""E-mail, with one thread for each key."""

import hashlib
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from spiderops.notifications import _wording
from spiderops.notifications._transports.parcel import DeliveryError, Parcel
from spiderops.notifications.smtp import MailError, send_mail
from spiderops.site import Receiver, Site

_MAX_SUBJECT_BYTES = 250


def send(site: Site, receiver: Receiver, parcel: Parcel) -> str:
    to = [address for address in receiver.to if address not in parcel.reached]
    try:
        refused = send_mail(site, _mail(site, receiver, parcel), to, receiver.ca_file) if to else {}
    except MailError as error:
        if error.is_permanent and parcel.reached:
            return str(error)
        raise DeliveryError(str(error), is_permanent=error.is_permanent) from None
    text = "; ".join(f"{address}: {refusal.text}" for address, refusal in refused.items())
    if not all(refusal.is_permanent for refusal in refused.values()):
        raise DeliveryError(text, reached=[address for address in to if address not in refused])
    return text


def _mail(site: Site, receiver: Receiver, parcel: Parcel) -> EmailMessage:
    message, domain = parcel.message, site.mail.sender.partition("@")[2]
    thread = hashlib.sha256(f"{receiver.name} {message.key}".encode()).hexdigest()[:32]
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    # Python decodes an encoded word in a header's value, and that could bring a line break back.
    subject = _wording.title(message, site.name).replace("=?", "= ?")
    mail["Subject"] = _wording.fit(subject, _MAX_SUBJECT_BYTES)
    mail["From"], mail["To"] = site.mail.sender, ", ".join(receiver.to)
    mail["Date"] = format_datetime(parcel.created_at)
    # The id is the same in a retry, so that a mail store can drop the copy.
    if parcel.openers or message.action != "trigger":
        mail["Message-ID"] = f"<{parcel.id.hex}@{domain}>"
        mail["In-Reply-To"] = mail["References"] = f"<{thread}@{domain}>"
    else:
        mail["Message-ID"] = f"<{thread}@{domain}>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(f"{_wording.one_line(message.summary)}\n\n{_wording.body(message)}")
    return mail
