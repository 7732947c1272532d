"""A real OpenSSH server on loopback, for the account that runs the tests."""

import os
import socket
import subprocess
from pathlib import Path


def make_key(file, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", file], check=True)
    return Path(f"{file}.pub").read_text()


class Sshd:
    def __init__(self, program, folder):
        self._program, self.folder = program, folder
        #: Comes first on the PATH of commands, for stand-ins such as `lctl`.
        self.bin = folder / "bin"
        self.bin.mkdir(parents=True)
        self.key, self.known_hosts, self.log = folder / "key", folder / "known_hosts", folder / "log"
        self.host_keys = {kind: make_key(folder / kind, kind) for kind in ("ed25519", "ecdsa")}
        (folder / "authorized_keys").write_text(make_key(self.key))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {self.host_keys['ed25519']}")
        (folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/ed25519\nHostKey {folder}/ecdsa\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/authorized_keys\nStrictModes no\nPasswordAuthentication no\n"
            f"PermitOpen 127.0.0.1:{self.port}\nSetEnv PATH={self.bin}:/usr/bin:/bin HOME={folder}\nRekeyLimit 2M\n"
        )

    def __enter__(self):
        from tests.support.processes import eventually

        if os.geteuid() == 0:
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        self.log.write_text("")
        self._process = subprocess.Popen([self._program, "-D", "-f", self.folder / "config", "-E", self.log])
        eventually(lambda: "Server listening" in self.log.read_text(), timeout=20)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def restart_with(self, settings):
        self.__exit__()
        with (self.folder / "config").open("a") as config:
            config.write(settings)
        self.__enter__()

    def install(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")
