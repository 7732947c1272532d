"""The files that Docker and systemd read, as their own programs judge them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spiderops.cli import _parser

CHECKOUT = Path(__file__).parents[2]
PASSWORDS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "GRAFANA_READER_PASSWORD", "GRAFANA_ADMIN_PASSWORD")
VARIABLES = dict.fromkeys(PASSWORDS, "0123abcd") | {"SPIDEROPS_HOST": "mon.example.org"}


def compose_config(variables):
    program = shutil.which("docker-compose") or pytest.skip("docker-compose is not on PATH")
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=CHECKOUT, env=variables, capture_output=True, text=True)


def test_compose_runs_every_part_from_pinned_images_with_health_checks():
    result = compose_config(VARIABLES)
    assert (result.returncode, result.stderr) == (0, "")
    services = json.loads(result.stdout)["services"]
    assert services.pop("prepare")["environment"]["CONSOLE_URL"] == "https://mon.example.org"
    assert services.keys() == {"timescaledb", "redis", "web", "worker", "beat", "poller", "receiver", "grafana"}
    for name, service in services.items():
        check = service["healthcheck"]["test"]
        if "build" in service:
            assert _parser().parse_args(service["command"][1:]).part == name
            assert check[1] == "python" or _parser().parse_args(check[2:])
        else:
            assert re.search(r":\d+\.\d+\.\d+", service["image"])
        assert name == "receiver" or all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    provisioning = (CHECKOUT / "dashboards/provisioning/datasources/spiderops.yaml").read_text()
    assert set(re.findall(r"\$(\w+)", provisioning)) <= services["grafana"]["environment"].keys()


@pytest.mark.parametrize("password", PASSWORDS)
def test_compose_has_no_default_password(password):
    result = compose_config(VARIABLES | {password: ""})
    assert result.returncode and password in result.stderr


def test_systemd_accepts_the_units_and_spiderops_their_commands(tmp_path):
    program = shutil.which("systemd-analyze") or pytest.skip("systemd-analyze is not on PATH")
    installed = "/opt/spiderops/current/bin/spiderops"
    for unit in (CHECKOUT / "deploy/systemd").glob("spiderops*"):
        # It checks that the program exists.
        (tmp_path / unit.name).write_text(unit.read_text().replace(installed, sys.executable))
        for line in re.findall(f"^ExecStart={installed}(.*)", unit.read_text(), re.MULTILINE):
            _parser().parse_args(shlex.split(line.replace("%i", "poller").removesuffix("$SPIDEROPS_OPTIONS")))
    names = [each.name.replace("@", "@poller") for each in tmp_path.iterdir()]
    environment = {"SYSTEMD_UNIT_PATH": f"{tmp_path}:"}
    result = subprocess.run([program, "verify", "--man=no", *names], env=environment, capture_output=True, text=True)
    assert (len(names), result.returncode) == (4, 0) and "spiderops" not in result.stderr, result.stderr
