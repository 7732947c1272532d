"""Whose each job is and where it runs: from Slurm, or from any table or JSON list of jobs."""

from collectors.formats import Format
from collectors.slurm._lists import parse_job_list, recognises
from collectors.slurm._sources import SACCT, SQUEUE
from collectors.sources import ServerSource

__all__ = ["FORMATS", "SERVER_SOURCES", "parse_job_list"]

SERVER_SOURCES: tuple[ServerSource, ...] = (SQUEUE, SACCT)
FORMATS: tuple[Format, ...] = (Format("slurm", recognises, parse_job_list),)
