import socket
from pathlib import PurePath

from celery import shared_task
from django.db import transaction
from django.utils import timezone

from spiderops.inventory.discovery import Discovery
from spiderops.inventory.identity import STORED_ON, TARGET_KINDS, Description
from spiderops.inventory.models import Component, Heartbeat
from spiderops.inventory.topology import hosts_by_name
from spiderops.site import current_site


@shared_task
def worker_heartbeat() -> None:
    """It arrives only if beat, Redis and a worker all work."""
    Heartbeat.beat("worker", socket.gethostname())


@shared_task
def link_targets_to_volumes() -> None:
    """Join what servers and arrays each know: a target's device has the WWN of a volume."""
    active = Component.objects.filter(retired_at=None)
    volumes = {name: volume for volume in active.filter(kind="volume") for name in (volume.key, volume.name)}
    wwns = {
        (device.attributes["host"], name): device.attributes["wwn"]
        for device in active.filter(kind="block_device", attributes__has_key="wwn")
        for name in (device.attributes["device"], device.attributes.get("alias"))
    }
    hosts, given, now = hosts_by_name(), current_site().topology.volumes, timezone.now()
    targets = list(active.filter(kind__in=TARGET_KINDS))
    with transaction.atomic():
        discovery = Discovery((Description(target.kind, target.key, {}), now) for target in targets)
        for target in targets:
            device = PurePath(target.attributes.get("device", "")).name
            if volume := volumes.get(given.get(target.name) or wwns.get((hosts.get(target.name), device), "")):
                discovery.link(target.id, STORED_ON, volume.id, now)
        discovery.save()
