import re
import tomllib

import pytest

from spiderops.site import Site, SiteError, load_site
from tests.support.processes import CHECKOUT

CONTROLLERS = '[[controllers]]\nnodes = "ef1"\ndriver = "eseries"\nuser = "monitor"\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "site.toml").write_bytes(text.encode(encoding))
    return load_site(tmp_path / "site.toml", check_secrets=True)


def test_node_sets_expand_and_a_group_overrides_single_ssh_keys(tmp_path):
    site = load(
        tmp_path, '[ssh]\nuser = "mon"\nsudo = true\n[[servers]]\nnodes = "oss[009-011],mds1"\nssh.sudo = false'
    )
    (group,) = site.servers
    assert group.nodes == ("mds1", "oss009", "oss010", "oss011")
    assert (site.ssh_for(group).user, site.ssh_for(group).sudo) == ("mon", False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    assert load(tmp_path, '[polling]\r\ninterval = "2m"\r\n', encoding).polling.interval == 120


def test_secrets_come_from_a_file_or_a_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("ARRAY_PASSWORD", "one")
    (tmp_path / "secret").write_text("two\n")
    for reference, secret in (('{ env = "ARRAY_PASSWORD" }', "one"), ('{ file = "secret" }', "two")):
        assert load(tmp_path, f"{CONTROLLERS}password = {reference}").controllers[0].password.read() == secret


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[polling]\nintervall = 5", ":2: polling.intervall: unknown key; did you mean interval?"),
        ("[polling]\ninterval = 'soon'", ":2: polling.interval: expected a duration such as 10s"),
        ("[[servers]]\nnodes = 'a'\n[[servers]]\nnodes = 'oss[1-'", ":4: servers[1].nodes: expected a node set"),
        ("[[servers]]\nnodes = 'n[1-999999999]'", "servers[0].nodes: expected at most 50,000 nodes"),
        ("[[servers]]\nnodes = 'a;b'", "servers[0].nodes: expected a node set"),
        (
            "[[servers]]\nnodes = 'a'\nsources = ['nfs']",
            ":3: servers[0].sources[0]: expected one of lustre, lustre-detail",
        ),
        ("[[servers]]\nnodes = 'a'\ntransport = 'rsh'", "servers[0].transport: expected 'ssh', 'local' or 'push'"),
        ("[[servers]]\ntransport = 'ssh'", ":1: servers[0].nodes: expected this key, but it is missing"),
        ("[[alerts.routes]]\nreceivers = []\n[[alerts.routes]]\nrepeat = 1", ":4: alerts.routes[1].repeat: expected"),
        ("[[servers]]\nnodes = 'a'\n[servers.ssh]\nport = 0", ":4: servers[0].ssh.port: expected"),
        ("[alerts.routes]\nreceivers = []", ":1: alerts.routes: expected [[alerts.routes]], in double brackets"),
        ("[servers]\nnodes = 'a'", "servers: expected [[servers]], in double brackets"),
        ("[[servers]]\nnodes = 'a[1-2]'\n[[servers]]\nnodes = 'a2'", "expected each node once, but a2 is in 2 groups"),
        ("[ssh]\nport = 70000", "ssh.port: expected less than or equal to 65535"),
        ("[ssh]\nkey_file = 'nowhere'", "ssh.key_file: expected a readable file"),
        ("timezone = 'Mars/Olympus'", ":1: timezone: expected a time zone"),
        ("[syslog]\nallow = ['10.0.0.0/33']", "syslog.allow[0]: expected a network such as"),
        ("[retention]\nraw = '90d'", "retention: expected raw to be at most five_minute"),
        (CONTROLLERS + "password = { env = 'NOT_SET' }", ":5: controllers[0].password: expected the environment"),
        (CONTROLLERS + "password = { env = 'HOME' }\nurls = ['http://ef1']", "urls[0]: expected an address such as"),
        ("name = ", "Invalid value"),
    ],
)
def test_a_mistake_names_the_key_and_what_was_expected(tmp_path, text, message):
    with pytest.raises(SiteError, match=re.escape(message)):
        load(tmp_path, text)


def test_a_password_in_the_file_is_refused_and_not_repeated(tmp_path):
    with pytest.raises(SiteError, match="not the secret itself") as error:
        load(tmp_path, CONTROLLERS + 'password = "hunter2"')
    assert "hunter2" not in str(error.value)


def test_the_manual_lists_every_key_and_its_example_loads(tmp_path, monkeypatch):
    manual = (CHECKOUT / "docs/site-file.md").read_text()
    pages = "".join(page.read_text() for page in CHECKOUT.glob("docs/*.md"))
    sections = [Site.model_json_schema(), *Site.model_json_schema()["$defs"].values()]
    keys = {key for section in sections for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"[`.\[{{ ]{key}[`\] .]", pages)} == set()
    example = re.search(r"```toml\n(.*?)```", manual, re.S)[1]
    (tmp_path / tomllib.loads(example)["controllers"][0]["ca_file"]).touch()
    monkeypatch.setenv("ESERIES_PASSWORD", "x")
    assert len(load(tmp_path, example).servers[0].nodes) == 290
