"""`doctor` and `init`, against a real sshd, the real sudo and the simulated site."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from functools import partial
from pathlib import Path

import pytest

from collectors.records import CollectionError
from collectors.registry import SERVER_SOURCES
from collectors.transports._wording import in_plain_words
from collectors.transports.guard import label
from spiderops.polling import doctor
from spiderops.polling._plan import open_shell, plan, ssh_options
from spiderops.polling.doctor._survey import Survey
from spiderops.site import ServerGroup, load_site
from tests.support.operating import add_source, command, ssh_site_file

BURN = "i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done; echo 123456789"


def examine(capsys, site_file, *arguments):
    status, output, _ = command(capsys, "doctor", "--config", site_file, "--json", *arguments)
    assert status == 0
    result = json.loads(output)
    return {each["cause"]: each for each in result["findings"]}, {each["source"]: each for each in result["costs"]}


def test_it_says_what_works_what_is_missing_and_what_it_costs(sshd, tmp_path, monkeypatch, capsys):
    add_source(monkeypatch, tmp_path, "burner", BURN)
    add_source(monkeypatch, tmp_path, "absent", "exit 0", programs=(("frobctl", "frob-utils"),))
    for name in ("rooted", "rooted-too"):
        add_source(monkeypatch, tmp_path, name, "{sudo}tool", privileged=(("tool",),))
    for name, each in (("extra", "echo sda"), ("needless", "true")):
        add_source(monkeypatch, tmp_path, name, f"touch {tmp_path}/ran", by_default=False, each=each)
    sshd.install("sudo", "echo 'sudo: a password is required' >&2; exit 1")
    sshd.install("date", "echo $(($(/bin/date +%s) - 300))")
    site = ssh_site_file(tmp_path, sshd, "oss[1-3]", ["absent", "rooted", "rooted-too", "burner"], "sudo = true")
    found, costs = examine(capsys, site, "oss[1-2]")
    assert {each["nodes"] for cause, each in found.items() if cause != "costly"} == {"oss[1-2]"}
    assert (found["works"]["sources"], found["sudo-refused"]["sources"]) == (["burner"], ["rooted", "rooted-too"])
    assert "--sudoers" in found["sudo-refused"]["fix"] and "Install frob-utils" in found["program-missing"]["fix"]
    assert "s behind this machine's" in found["clock-skew"]["message"]
    assert set(found["opt-in"]["sources"]) & {"extra", "needless"} == {"extra"}
    assert not (tmp_path / "ran").exists()
    burner = costs["burner"]
    assert costs["absent"]["cpu_seconds"] < burner["cpu_seconds"] <= burner["wall_seconds"] + 0.02
    assert (burner["reply_bytes"], burner["duty_cycle"]) == (10, burner["wall_seconds"] / 10)


@pytest.mark.parametrize(
    ("emptied", "cause"), [("known_hosts", "host-key-unknown"), ("authorized_keys", "login-refused")]
)
def test_nodes_that_cannot_be_entered_are_one_finding(sshd, tmp_path, capsys, emptied, cause):
    (sshd.folder / emptied).write_text("")
    found, costs = examine(capsys, ssh_site_file(tmp_path, sshd, "oss[1-4]", ["lustre", "diskstats"]))
    assert (list(found), found[cause]["nodes"], costs) == ([cause], "oss[1-4]", {})


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("[Errno 111] Connection refused", "port-closed"),
        ("[Errno 113] No route to host", "unreachable"),
        ("timed out", "unreachable"),
        ("[Errno -2] Name or service not known", "name-unknown"),
        ("[Errno -3] Temporary failure in name resolution", "name-unknown"),
        ("[Errno 104] Connection reset by peer", "connection-lost"),
        ("Error reading SSH protocol banner", "connection-lost"),
        ("peer closed connection without sending complete message body", "connection-lost"),
    ],
)
def test_a_failed_connection_gets_its_cause_even_on_a_login_node(said, cause):
    visit = doctor.Visit("login1", None, error=f"SSH to monitor@login1:22: {in_plain_words(OSError(said))}")
    assert [finding.cause for finding in doctor.findings([visit])] == [cause]


def test_on_the_simulated_site_it_finds_the_dead_server_and_the_wrong_certificate(simulator, capsys):
    site = simulator.folder / "site.toml"
    simulator.faults.inject("server-down", "oss3")
    simulator.tick(simulator.world.now + 1)
    site.write_text(site.read_text().replace('ca_file = "certificate.pem"', ""))
    status, output, _ = command(capsys, "doctor", "--config", site, "oss[1-3],ef[1-2]")
    failed = [line.split()[1].rstrip(":") for line in output.splitlines() if line.startswith("FAILED")]
    assert (status, set(failed)) == (0, {"oss3", "ef[1-2]"})
    assert "Set `ca_file`" in output and "OK       oss[1-2] (lustre" in output and "Cost of one poll" in output
    assert command(capsys, "doctor", "--config", site, "oss[8-10]")[::2] == (
        2,
        "spiderops: oss[9-10] is not in the site file\n",
    )


def test_the_poller_and_doctor_work_through_the_forced_command_and_nothing_else_does(
    sshd, tmp_path, monkeypatch, capsys
):
    source = add_source(monkeypatch, tmp_path, "quoted", """echo "it's" '$HOME' $#""", each="echo sda")
    site_file = ssh_site_file(tmp_path, sshd, "oss1", ["quoted", "diskstats"])
    _, script, said = command(capsys, "doctor", "--config", site_file, "--forced-command")
    (tmp_path / "forced").write_text(script)
    line = said.splitlines()[-1].replace("/usr/local/libexec/spiderops-forced-command", str(tmp_path / "forced"))
    assert line.startswith("restrict,command=")
    (sshd.folder / "authorized_keys").write_text(line)

    site = load_site(site_file)
    quoted, diskstats, reachability = (poll.collect() for poll in plan(site))
    assert quoted.records[0].values == {"said": "it's $HOME 0"}
    assert (diskstats.complete, reachability.records[0].values["answers_ssh"]) == ({"diskstats"}, True)
    assert examine(capsys, site_file)[1]["quoted"]["cpu_seconds"] is not None

    with contextlib.closing(open_shell(site.servers[0], "oss1", ssh_options(site, site.servers[0]))) as shell:
        assert shell.run(f"touch {tmp_path}/ran", 30).status == 77
        assert shell.run(f"{label(source.command(''))} touch {tmp_path}/ran", 30).stdout == "it's $HOME 0\n"
        assert not (tmp_path / "ran").exists()
        upgraded = add_source(monkeypatch, tmp_path, "quoted", "echo more")
        with pytest.raises(CollectionError, match="install a new one from `spiderops doctor --forced-command`"):
            upgraded.collect(shell, timeout=30)


@pytest.fixture
def public_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture
def real_sudo(tmp_path):
    """Takes sudoers lines, and gives a test of whether they admit a command. The machine's own file is left alone."""
    if not shutil.which("sudo") or os.geteuid() or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("needs sudo, and root for a mount namespace with a sudoers of its own")

    def admits(*words):
        script = f'mount --bind {tmp_path}/sudoers /etc/sudoers && exec setpriv --reuid nobody sudo -n "$@"'
        return subprocess.run(["unshare", "-m", "sh", "-c", script, "sh", *words], cwd="/").returncode == 0

    def install(lines):
        (tmp_path / "sudoers").write_text(f"Defaults !fqdn, !syslog, !pam_session\n{lines}")
        (tmp_path / "sudoers").chmod(0o440)
        subprocess.run(["/usr/sbin/visudo", "-cf", tmp_path / "sudoers"], check=True)
        return admits

    return install


def test_the_real_sudo_admits_what_every_source_declares_and_no_word_more(real_sudo, public_folder):
    commands = [words for source in SERVER_SOURCES.values() for words in source.privileged]
    paths = {words[0]: str(shutil.copy("/bin/true", public_folder / Path(words[0]).name)) for words in commands}
    survey = Survey("nobody", programs=paths, listings={name: ["/dev/sda"] for name in SERVER_SOURCES})
    lines, gaps = doctor.sudoers(
        [doctor.Visit("oss1", ServerGroup(nodes="oss1", sources=[*SERVER_SOURCES]), survey=survey)]
    )
    admits = real_sudo(lines)
    assert (gaps, admits("/bin/true")) == ([], False)
    for program, *words in commands:
        exact = [paths[program], *(word.replace("{each}", "/dev/sda") for word in words)]
        assert (admits(*exact), admits(*exact, "x=0")) == (True, False), exact


def test_the_scripts_for_every_source_are_posix_shell(tmp_path, capsys):
    (tmp_path / "site.toml").write_text(f'ssh.sudo = true\n[[servers]]\nnodes = "oss1"\nsources = {[*SERVER_SOURCES]}')
    for words in (["push-script"], ["doctor", "--forced-command"]):
        script = command(capsys, *words, "--config", tmp_path / "site.toml")[1]
        assert all(source.command_line(sudo=True) in script for source in SERVER_SOURCES.values())
        subprocess.run(["dash", "-n"], input=script, text=True, check=True)


def test_the_real_sudo_admits_odd_words_exactly(sshd, tmp_path, real_sudo, public_folder, monkeypatch, capsys):
    tool = str(shutil.copy("/bin/true", public_folder / "tool"))
    odd = ["^a,b:c=d", "#x y", "[ab]?", "back\\slash", "(", "{}", "!", '"q"', "z$"]
    declared = ((tool, "get", "ost.*.stats"), (tool, *odd), (tool, "show", "{each}"), (tool,), ("not-there", "x"))
    listing = r"printf '%s\n' /dev/sda tank:1 '*' --erase"
    add_source(monkeypatch, tmp_path, "rooted", "exit 0", privileged=declared, each=listing)
    sshd.install("id", '[ "$1" = -u ] && echo 0 || echo nobody')
    site = ssh_site_file(tmp_path, sshd, "oss[1-2]", ["rooted"])
    _, lines, warnings = command(capsys, "doctor", "--config", site, "--sudoers")
    assert "# rooted, on oss[1-2]" in lines and "not-there" not in lines
    assert warnings.count("is not a plain name") == 2
    admits = partial(real_sudo(lines), tool)
    exact = [["get", "ost.*.stats"], odd, ["show", "/dev/sda"], ["show", "tank:1"], []]
    assert [words for words in exact if not admits(*words)] == []
    altered = [["get", "ost.x.stats"], ["get", "ost.*.stats", "x=0"], ["set", "ost.*.stats"], ["show", "--erase"]]
    altered += [["show", "/dev/sdb"], [*odd[:2], "ax", *odd[3:]], [*odd[:3], "backslash", *odd[4:]]]
    assert [words for words in altered if admits(*words)] == []


@pytest.mark.parametrize(
    ("survey", "warning"),
    [
        (Survey("monitor", programs={"tool": "/home/monitor/tool"}, writable={"tool"}), "monitor can replace"),
        (Survey("monitor", programs={"tool": "/bin/tool, ALL"}), "not a plain absolute path"),
        (Survey("ALL", programs={"tool": "/bin/tool"}), "cannot write the account's name"),
    ],
)
def test_no_line_is_written_that_would_grant_more(tmp_path, monkeypatch, survey, warning):
    add_source(monkeypatch, tmp_path, "rooted", "{sudo}tool", privileged=(("tool",),))
    text, (gap,) = doctor.sudoers([doctor.Visit("oss1", ServerGroup(nodes="oss1", sources=["rooted"]), survey=survey)])
    assert "NOPASSWD" not in text and warning in gap


def test_init_drafts_a_file_that_loads_and_never_overwrites(simulator, tmp_path, capsys):
    files = {"--config-file": "ssh_config", "--key-file": "client-key", "--known-hosts": "known_hosts"}
    options = [word for option, name in files.items() for word in (option, simulator.folder / name)]
    arguments = ("init", "oss[1-4],mds[1-2],rtr1,gone1", "--output", tmp_path / "site.toml", *options)
    status, _, said = command(capsys, *arguments)
    text = (tmp_path / "site.toml").read_text()
    assert (status, "1 of 8 nodes were not reached" in said) == (0, True)
    assert [group["nodes"] for group in tomllib.loads(text)["servers"]] == ["mds[1-2]", "oss[1-4]", "rtr1", "gone1"]
    assert "lustre" in load_site(tmp_path / "site.toml").servers[1].sources
    for hint in (
        "# Object storage servers of atlas1",
        "oss[1-2]; oss[3-4]",
        '# failover_pairs = ["mds[1-2]"]',
        "# gone1: ",
    ):
        assert hint in text
    (tmp_path / "site.toml").write_text("mine")
    assert (command(capsys, *arguments)[0], (tmp_path / "site.toml").read_text()) == (2, "mine")
