from django.db import migrations

from spiderops.metrics.operations import create_family


def _histogram(counted: str, edges: str) -> list[str]:
    ways = ("reads", "writes")
    return [f"{counted}_{way}" for way in ways] + [f"{way}_over_{edge}" for way in ways for edge in edges.split()]


class Migration(migrations.Migration):
    dependencies = [("metrics", "0003_redundancy")]

    operations = [
        create_family("rebuild", gauges=["progress_percent"]),
        create_family("forwarding", ["forwarded_ops", "forwarded_bytes"]),
        create_family(
            "volume_latency", _histogram("timed", "4ms 8ms 16ms 32ms 64ms 128ms 256ms 512ms 1s 2s 4s 8s 16s")
        ),
        create_family(
            "volume_size", _histogram("sized", "4kib 8kib 16kib 32kib 64kib 128kib 256kib 512kib 1mib 2mib 4mib")
        ),
        create_family(
            "array_rate",
            gauges=["read_bytes_per_second", "write_bytes_per_second", "read_ops_per_second", "write_ops_per_second"],
        ),
        create_family("array_latency", _histogram("timed", "100ms 200ms 500ms 1s 2s")),
    ]
