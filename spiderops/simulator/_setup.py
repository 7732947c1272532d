"""The simulator's folder: its keys and ports, and the site file through which the product sees it."""

import ipaddress
import json
import secrets
import socket
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from spiderops.nodesets import fold
from spiderops.simulator._layout import LAYOUTS, Layout
from spiderops.simulator._server_groups import server_sections


@dataclass(frozen=True)
class Ports:
    ssh: int
    https: int
    syslog: int


def prepare_site(folder: Path, name: str, ports: Ports) -> Path:
    """Write fresh credentials into a private folder, and return the path of the site file."""
    layout = LAYOUTS[name]
    (folder / "simulator.json").write_text(json.dumps({"site": name, "ports": asdict(ports)}))
    (folder / "password").write_text(secrets.token_urlsafe(20))
    _write_ssh_key(folder / "client-key")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{ports.ssh} {_write_ssh_key(folder / 'host-key')}\n")
    blocks = [f"Host {host}\n  User {host}\n" for host in layout.hosts]
    (folder / "ssh_config").write_text("".join(blocks) + f"Host *\n  HostName 127.0.0.1\n  Port {ports.ssh}\n")
    (folder / "site.toml").write_text(_site_file(layout, ports, _write_certificate(folder)))
    return folder / "site.toml"


def prepared_layout(folder: Path) -> Layout | None:
    file = folder / "simulator.json"
    return LAYOUTS[json.loads(file.read_text())["site"]] if file.exists() else None


def prepared_ports(folder: Path) -> Ports:
    return Ports(**json.loads((folder / "simulator.json").read_text())["ports"])


def is_listening(ports: Ports) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", ports.ssh)) == 0


def _site_file(layout: Layout, ports: Ports, fingerprint: str) -> str:
    return f"""\
name = "{layout.name}"

[ssh]
config_file = "ssh_config"
key_file = "client-key"
known_hosts = "known_hosts"

{server_sections(layout)}

[[controllers]]
nodes = "{fold(layout.arrays[: layout.first_sfa])}"
driver = "eseries"
urls = ["https://127.0.0.1:{ports.https}"]
system_id = "{{node}}"
user = "monitor"
password = {{ file = "password" }}
ca_file = "certificate.pem"

[[controllers]]
nodes = "{fold(layout.arrays[layout.first_sfa :])}"
driver = "ddn-sfa"
urls = ["https://127.0.0.1:{ports.https}/{{node}}/cimom"]
user = "monitor"
password = {{ file = "password" }}
fingerprints = ["{fingerprint}"]
raid_level = "raid6"
disk_latency_interval = {30 if layout.name == "small" else 900}

# The metadata servers show no shared volumes, so their pairing cannot be discovered.
[topology]
failover_pairs = ["{fold(layout.servers[len(layout.oss) :])}"]

[[alerts.rules]]
name = "slow-writes"
metric = "ost.write_latency"
above = 2
advice = "Look for a rebuild behind this OST."

[syslog]
port = {ports.syslog}
"""


def _write_ssh_key(file: Path) -> str:
    key = ed25519.Ed25519PrivateKey.generate()
    file.touch(0o600)
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()))
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _write_certificate(folder: Path) -> str:
    """Returns its fingerprint."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "SpiderOps simulator")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=800))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    (folder / "certificate.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "certificate-key.pem").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    return certificate.fingerprint(hashes.SHA256()).hex()
