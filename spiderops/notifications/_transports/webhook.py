"""A signed POST of the message as JSON."""

import asyncio
import hmac
import time
from dataclasses import asdict

from spiderops.notifications._transports import http
from spiderops.notifications._transports.parcel import Parcel, reveal
from spiderops.site import Receiver, Site
from spiderops.times import iso


def send(site: Site, receiver: Receiver, parcel: Parcel) -> None:
    envelope = {"id": str(parcel.id), "site": site.name, "created_at": iso(parcel.created_at)}
    body = http.encode(envelope | asdict(parcel.message))
    timestamp = str(int(time.time()))
    signature = hmac.new(reveal(receiver.signing_key).encode(), f"{timestamp}.".encode() + body, "sha256")
    headers = {"X-SpiderOps-Timestamp": timestamp, "X-SpiderOps-Signature": f"sha256={signature.hexdigest()}"}
    asyncio.run(http.request("POST", reveal(receiver.url), receiver.ca_file, body, headers=headers))
