"""Grafana dashboards as code. `python -m dashboards` writes their JSON.

To add one, write a module with a `BOARD`, and enter it here.
"""

from dashboards import _arrays, _capacity, _incidents, _infiniband, _jobs, _mds, _oss, _overview, _slow_disks

BOARDS = (
    _overview.BOARD,
    _oss.BOARD,
    _mds.BOARD,
    _jobs.BOARD,
    _arrays.BOARD,
    _slow_disks.BOARD,
    _infiniband.BOARD,
    _incidents.BOARD,
    _capacity.BOARD,
)
