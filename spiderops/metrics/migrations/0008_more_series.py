from django.db import migrations

from spiderops.metrics.operations import create_family


class Migration(migrations.Migration):
    dependencies = [("metrics", "0007_hosts")]

    operations = [
        create_family(
            "voltage", gauges=["rail_12v_volts", "rail_5v_volts", "rail_3v3_volts", "battery_volts", "input_volts"]
        ),
        create_family("multipath", gauges=["all_paths", "all_working_paths", "fewest_working_paths"]),
        create_family("reachability", gauges=["ping_seconds", "ssh_seconds"]),
        create_family(
            "client_io",
            counters=[
                *("read_rpcs", "write_rpcs", "modify_rpcs", "small_read_rpcs", "small_write_rpcs"),
                *("read_in_flight_sum", "write_in_flight_sum", "modify_in_flight_sum"),
            ],
        ),
        create_family(
            "client_space",
            gauges=["total_bytes", "used_bytes", "available_bytes", "total_inodes", "used_inodes", "answering_targets"],
        ),
        create_family(
            "peers",
            counters=["peer_timeouts", "peer_errors", "peer_drops"],
            gauges=["peers", "peers_down", "peers_congested", "peers_unhealthy"],
        ),
    ]
