"""`python -m spiderops.stack._conda PREFIX SPEC` installs a package from conda-forge.

It is a process of its own so that it can be interrupted, and given a deadline.
"""

import asyncio
import sys
from pathlib import Path

import rattler

_SOLVE_SECONDS = 60


async def _install(prefix: Path, spec: str) -> None:
    gateway = rattler.Gateway(cache_dir=prefix.parent / "channel")
    solving = rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=rattler.VirtualPackage.detect())
    records = await asyncio.wait_for(solving, _SOLVE_SECONDS)
    await rattler.install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]), sys.argv[2]))
    except Exception as error:
        sys.exit(str(error).partition("\n")[0] or "no answer")
    (Path(sys.argv[1]) / "complete").touch()
