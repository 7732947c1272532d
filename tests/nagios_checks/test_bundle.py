import ast
import subprocess
import sys
import zipfile

import pytest

from nagios_checks.check_hca import _LIMITS
from spiderops.alerts.checks import RULES
from tests.nagios_checks.helpers import serving
from tests.support.processes import spiderops


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    file = tmp_path_factory.mktemp("bundle") / "check_spiderops"
    assert spiderops("nagios-plugins", file).returncode == 0
    return file


def bare(*arguments):
    """With no installed package, and in the C locale."""
    environment = {"PATH": "/usr/bin:/bin", "SPIDEROPS_TOKEN": "secret", "LC_ALL": "C"}
    done = subprocess.run([sys.executable, "-I", "-S", *arguments], capture_output=True, env=environment, cwd="/")
    return done.returncode, done.stdout.decode()


def test_it_is_check_spiderops_by_its_name(bundle):
    with serving(200, {"status": "warning", "summary": "é"}) as (url, _):
        assert bare(bundle, "--url", url, "raid") == (1, "RAID WARNING - é\n")


@pytest.mark.parametrize("name", ["lustre", "hca", "multipath", "raid"])
def test_each_plugin_loads_on_a_bare_python(bundle, tmp_path, name):
    link = tmp_path / f"check_spiderops_{name}"
    link.symlink_to(bundle)
    code, text = bare(link, "--help")
    assert (code, text.startswith(f"usage: {link.name}")) == (3, True), text


def test_under_another_name_it_takes_the_plugin_as_an_argument(bundle, tmp_path):
    (tmp_path / "plugins").symlink_to(bundle)
    assert bare(tmp_path / "plugins", "check_spiderops_hca", "--help")[1].startswith("usage: check_spiderops_hca")
    assert bare(tmp_path / "plugins")[0] == 3


def test_check_spiderops_keeps_to_the_grammar_of_python_3_6(bundle):
    with zipfile.ZipFile(bundle) as archive:
        for name in ("__main__", "check_spiderops", "_plugin", "output"):
            tree = ast.parse(archive.read(f"nagios_checks/{name}.py"), feature_version=(3, 6))
            functions = [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)]
            evaluated = [each.returns for each in functions] + [
                arg.annotation for each in functions for arg in each.args.args
            ]
            assert not [each for each in evaluated if isinstance(each, ast.Subscript | ast.BinOp)]


def test_the_hca_plugin_has_the_limits_of_the_rule():
    assert RULES["link-errors"].limits == _LIMITS
