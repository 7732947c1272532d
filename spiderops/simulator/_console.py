"""The wording of Lustre's and the kernel's messages, for the simulated hosts."""

from spiderops.simulator._layout import path_device

_TIMEOUT = "kernel: Lustre: 3101:0:(client.c:2295:ptlrpc_expire_one_request()) @@@ Request sent has"


def import_name(target: str, client: int) -> str:
    return f"{target}-{'osc' if '-OST' in target else 'mdc'}-ffff88{client:010x}"


def timed_out(device: str, peer: str, now: float, *, opcode: int = 400, was_sent: bool = True) -> str:
    sent = int(now) - 7
    reason = f"slow reply: [sent {sent}/real {sent}]" if was_sent else f"sent delay: [sent {sent}/real 0]"
    return (
        f"{_TIMEOUT} timed out for {reason}  req@00000000{int(now * 977) % 2**32:08x} x{sent}0001/t0(0) "
        f"o{opcode}->{device}@{peer}:28/4 lens 224/224 e 0 to 1 dl {sent + 7} ref 1 fl Rpc:XNQr/0/ffffffff rc 0/-1"
    )


def lost(device: str, target: str, peer: str) -> str:
    return (
        f"kernel: Lustre: {device}: Connection to {target} (at {peer}) was lost; "
        "in progress operations using this service will wait for recovery to complete"
    )


def restored(device: str, target: str, peer: str) -> str:
    return f"kernel: Lustre: {device}: Connection restored to {target} (at {peer})"


def failed(device: str, operation: str, peer: str, code: int) -> str:
    return f"kernel: LustreError: 11-0: {device}: operation {operation} to node {peer} failed: rc = -{code}"


def recovery_over(target: str, clients: int) -> str:
    outcome = f"of {clients} clients {clients} recovered and 0 were evicted."
    return f"kernel: Lustre: {target}: Recovery over after 0:20, {outcome}"


def route(router: str, *, is_up: bool) -> str:
    change = "down to up" if is_up else "up to down"
    place = "2210:0:(lib-lnet.h:1305:lnet_set_route_aliveness())"
    return f"kernel: LNetError: {place} route to o2ib through {router} has gone from {change}"


def path(minor: int, side: int, *, is_up: bool = False) -> str:
    number = path_device(minor, side).split()[1]
    return f"kernel: device-mapper: multipath: 253:{minor}: {'Reinstating' if is_up else 'Failing'} path {number}."


def storage_lost(minor: int, alias: str) -> list[str]:
    return [
        path(minor, 0),
        path(minor, 1),
        f"multipathd[1711]: {alias}: remaining active paths: 0",
        f"kernel: blk_update_request: I/O error, dev dm-{minor}, sector 8589934592 op 0x1:(WRITE)",
        f"kernel: Aborting journal on device dm-{minor}-8.",
        f"kernel: LDISKFS-fs (dm-{minor}): Remounting filesystem read-only",
    ]


def storage_back(minor: int, alias: str) -> list[str]:
    return [
        path(minor, 0, is_up=True),
        path(minor, 1, is_up=True),
        f"multipathd[1711]: {alias}: remaining active paths: 2",
        f"kernel: LDISKFS-fs (dm-{minor}): mounted filesystem with ordered data mode",
    ]
