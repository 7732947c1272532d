"""A real Nagios and a real Icinga 2, each in a folder of its own, and SpiderOps' web server."""

import contextlib
import grp
import os
import pwd
import shutil
import signal
import subprocess
import threading
import time
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import pytest
from django.core.wsgi import get_wsgi_application
from django.db import connection

from tests.support.processes import eventually

USER, GROUP = pwd.getpwuid(os.getuid()).pw_name, grp.getgrgid(os.getgid()).gr_name

_TEMPLATES = """
define timeperiod {
    timeperiod_name always
    alias always
    monday 00:00-24:00
    tuesday 00:00-24:00
    wednesday 00:00-24:00
    thursday 00:00-24:00
    friday 00:00-24:00
    saturday 00:00-24:00
    sunday 00:00-24:00
}
define command {
    command_name tell
    command_line /bin/true
}
define contact {
    contact_name admin
    host_notification_period always
    service_notification_period always
    host_notification_options d,u,r
    service_notification_options w,u,c,r
    host_notification_commands tell
    service_notification_commands tell
}
"""
_TEMPLATES += "".join(
    f"define {kind} {{\nname generic-{kind}\nregister 0\ncontacts admin\ncheck_period always\n"
    "notification_period always\nnotification_interval 0\n}\n"
    for kind in ("host", "service")
)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/lib/nagios/plugins") or pytest.skip(
        f"{name} is not installed"
    )


@contextlib.contextmanager
def running(command, log):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, cwd=log.parent)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def web_server():
    class Server(ThreadingMixIn, WSGIServer):
        def shutdown_request(self, request):
            connection.close()
            super().shutdown_request(request)

    class Quiet(WSGIRequestHandler):
        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Quiet) as server:
        server.set_app(get_wsgi_application())
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class Nagios:
    """It runs an active check only when told to."""

    def __init__(self, folder, objects, **more):
        self.folder, self.pipe = folder, folder / "nagios.cmd"
        (folder / "results").mkdir(parents=True)
        (folder / "objects.cfg").write_text(_TEMPLATES + objects)
        files = ("log_file", "status_file", "lock_file", "temp_file", "object_cache_file", "state_retention_file")
        settings = {name: folder / name for name in files} | {
            "cfg_file": folder / "objects.cfg",
            "command_file": self.pipe,
            "check_result_path": folder / "results",
            "temp_path": folder,
            "query_socket": folder / "qh",
            "nagios_user": USER,
            "nagios_group": GROUP,
            "check_external_commands": 1,
            "execute_service_checks": 0,
            "execute_host_checks": 0,
            "check_workers": 1,
            "status_update_interval": 2,
            "use_syslog": 0,
            "log_service_retries": 1,
            "check_for_updates": 0,
            "illegal_object_name_chars": "`~!$%^&*|'\"<>?,()=",
            "illegal_macro_output_chars": "`~$&|'\"<>",
        }
        (folder / "nagios.cfg").write_text("".join(f"{key}={value}\n" for key, value in (settings | more).items()))

    def verify(self):
        done = subprocess.run([program("nagios4"), "-v", self.folder / "nagios.cfg"], capture_output=True, text=True)
        assert (done.returncode, "Total Warnings: 0" in done.stdout) == (0, True), done.stdout

    @contextlib.contextmanager
    def running(self):
        with running([program("nagios4"), self.folder / "nagios.cfg"], self.folder / "output"):
            self.wait_for("Successfully launched command file worker")
            yield

    def force(self, host, service):
        self.pipe.write_text(f"[{time.time():.0f}] SCHEDULE_FORCED_SVC_CHECK;{host};{service};{time.time() - 1:.0f}\n")

    def logged(self, text):
        log = self.folder / "log_file"
        return [
            line.partition("] ")[2] for line in (log.read_text() if log.exists() else "").split("\n") if text in line
        ]

    def wait_for(self, text):
        try:
            return eventually(lambda: self.logged(text), timeout=30)[0]
        except AssertionError:
            pytest.fail("\n".join([f"{text} is not in Nagios' log:", *self.logged("")[-20:]]))


class Icinga:
    def __init__(self, folder, objects):
        self.folder = folder
        names = ("ConfigDir", "DataDir", "LogDir", "CacheDir", "SpoolDir", "InitRunDir", "ZonesDir")
        for name in names:
            (folder / name).mkdir(parents=True)
        defines = {name: folder / name for name in names} | {"RunAsUser": USER, "RunAsGroup": GROUP}
        options = [f"-DConfiguration.{key}={value}" for key, value in (defines | {"Concurrency": 1}).items()]
        self.command = [program("icinga2"), "daemon", *options, "-c", folder / "icinga2.conf"]
        templates = 'template Host "generic-host" {}\ntemplate Service "generic-service" {}\n'
        (folder / "icinga2.conf").write_text(f'const NodeName = "localhost"\ninclude <itl>\n{templates}{objects}')

    def verify(self):
        done = subprocess.run([*self.command, "-C"], capture_output=True, text=True)
        assert (done.returncode, "warning/" in done.stdout) == (0, False), done.stdout + done.stderr
        return done.stdout

    def add_api(self, port):
        """Returns the certificate to trust."""
        certs = self.folder / "DataDir" / "certs"
        certs.mkdir()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
        files = ["-keyout", certs / "localhost.key", "-out", certs / "localhost.crt"]
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([program("openssl"), *request.split(), *names, *files], check=True, capture_output=True)
        with (self.folder / "icinga2.conf").open("a") as file:
            file.write(
                f'object ApiListener "api" {{ bind_host = "127.0.0.1"; bind_port = {port} }}\n'
                'object Endpoint "localhost" {}\nobject Zone "main" { endpoints = ["localhost"] }\n'
                'object ApiUser "spiderops" { password = "secret"\n'
                'permissions = ["actions/process-check-result", "objects/query/*"] }\n'
            )
        return shutil.copy(certs / "localhost.crt", certs / "ca.crt")
