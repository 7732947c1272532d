import socket
from pathlib import PurePath

from celery import shared_task
from django.db import transaction
from django.utils import timezone

from spiderops.inventory.discovery import Discovery
from spiderops.inventory.identity import STORED_ON, TARGET_KINDS, Description
from spiderops.inventory.known import forget_changes
from spiderops.inventory.models import Component, Heartbeat
from spiderops.inventory.topology import hosts_by_name
from spiderops.site import current_site


@shared_task
def worker_heartbeat() -> None:
    """It arrives only if beat, Redis and a worker all work."""
    Heartbeat.beat("worker", socket.gethostname())


@shared_task
def link_targets_to_volumes() -> None:
    """Join what servers and arrays each know: a target's device has the WWN of a volume, or is one."""
    active = Component.objects.filter(retired_at=None)
    volumes = {
        name: volume
        for volume in active.filter(kind="volume")
        for name in (volume.key, volume.name, volume.attributes.get("uuid", volume.key))
    }
    in_servers = {
        (
            volume.attributes["host"],
            volume.attributes.get("pool") or PurePath(volume.attributes.get("device", "-")).name,
        ): volume
        for volume in active.filter(kind="volume", attributes__has_key="host", readings__missing_since=None)
    }
    wwns = {
        (device.attributes["host"], name): device.attributes["wwn"]
        for device in active.filter(kind="block_device", attributes__has_key="wwn").exclude(
            readings__missing_since__isnull=False
        )
        for name in (device.attributes["device"], device.attributes.get("alias"))
    }
    hosts, given, now = hosts_by_name(), current_site().topology.volumes, timezone.now()
    targets = list(active.filter(kind__in=TARGET_KINDS))
    with transaction.atomic():
        discovery = Discovery((Description(target.kind, target.key, {}), now) for target in targets)
        for target in targets:
            host, path = hosts.get(target.name), PurePath(target.attributes.get("device", ""))
            # A ZFS target is mounted from `pool/dataset`.
            local = path.name if path.is_absolute() or not path.parts else path.parts[0]
            named = volumes.get(given.get(target.name) or wwns.get((host, path.name), ""))
            if volume := named or in_servers.get((host, local)):
                discovery.link(target.id, STORED_ON, volume.id, now)
        discovery.save()
    forget_changes()
