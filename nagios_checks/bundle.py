"""The plugins as one file, which needs only Python."""

import importlib.metadata
import importlib.util
import io
import marshal
import zipfile
from collections.abc import Iterator
from pathlib import Path

__all__ = ["build"]

_PACKAGES = ("nagios_checks", "collectors", "nagiosplugin")
_UNUSED = ("collectors/benchmarks/", "collectors/logs/", "nagiosplugin/examples/", "nagios_checks/bundle.py")
_OWN_FILES = {
    "__main__.py": b"from nagios_checks.__main__ import main\n\nmain()\n",
}
# The flags of a .pyc that is never compared with its source.
_UNCHECKED = (1).to_bytes(4, "little")


def build(interpreter: str = "/usr/bin/env python3") -> bytes:
    """A zipapp. The same sources and Python give the same files in it."""
    file = io.BytesIO()
    file.write(f"#!{interpreter}\n".encode())
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in _files():
            # Not compressed, since a minimal Python may lack zlib.
            archive.writestr(zipfile.ZipInfo(name), content)
            if name.endswith(".py"):
                # Python cannot cache bytecode in a zip. Other versions pass over this, and compile the source.
                code = marshal.dumps(compile(content, name, "exec", dont_inherit=True))
                header = importlib.util.MAGIC_NUMBER + _UNCHECKED + importlib.util.source_hash(content)
                archive.writestr(zipfile.ZipInfo(name + "c"), header + code)
    return file.getvalue()


def _files() -> Iterator[tuple[str, bytes]]:
    yield from _OWN_FILES.items()
    for package in _PACKAGES:
        folder = Path(str(importlib.import_module(package).__file__)).parent
        for path in sorted(folder.rglob("*.py")):
            if not (name := path.relative_to(folder.parent).as_posix()).startswith(_UNUSED):
                yield name, path.read_bytes()
    for each in importlib.metadata.files("nagiosplugin") or ():
        if each.name.startswith("LICENSE"):
            yield f"nagiosplugin/{each.name}", each.read_binary()
