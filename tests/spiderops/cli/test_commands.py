"""What holds for every command."""

import re

from spiderops.cli import _parser
from tests.support.processes import CHECKOUT, spiderops


def test_the_manual_lists_every_command():
    (commands,) = (action.choices for action in _parser()._actions if action.dest == "command")
    first_cells = re.findall(r"^\| (.*?) \| ", (CHECKOUT / "docs/running.md").read_text(), re.MULTILINE)
    assert set(commands) - set(re.findall(r"`([a-z-]+)", " ".join(first_cells))) == set()


def test_a_site_file_that_was_broken_after_the_start_is_named(db, tmp_path):
    (tmp_path / "site.toml").write_text("name = ")
    environment = {"DATABASE_URL": db, "SPIDEROPS_CONFIG": str(tmp_path / "site.toml")}
    words = ("silence", "--rule", "*", "--for", "1h", "--reason", "work", "--state-dir", tmp_path / "state")
    result = spiderops(*words, env=environment)
    assert result.returncode == 2 and f"spiderops: {tmp_path / 'site.toml'}" in result.stderr
