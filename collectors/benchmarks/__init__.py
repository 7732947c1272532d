"""What benchmarks print. SpiderOps reads their results and never launches one: several destroy data."""

from collectors.benchmarks._formats import looks_like_benchmark, parse_benchmark
from collectors.benchmarks._names import NAME_SOURCES, name_by, tell_apart
from collectors.benchmarks._results import LAYERS, Benchmark, Result, storable

__all__ = [
    "LAYERS",
    "NAME_SOURCES",
    "Benchmark",
    "Result",
    "looks_like_benchmark",
    "name_by",
    "parse_benchmark",
    "storable",
    "tell_apart",
]
