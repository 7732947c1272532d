from django.db import migrations

from spiderops.metrics.operations import create_family


class Migration(migrations.Migration):
    dependencies = [("metrics", "0006_fabric")]

    operations = [
        create_family(
            "system",
            gauges=["load_1m", "memory_total_bytes", "memory_available_bytes", "swap_used_bytes", "uptime_seconds"],
        ),
        create_family("ipmi", gauges=["power_watts", "inlet_celsius", "hottest_celsius", "slowest_fan_rpm"]),
        create_family("smart", gauges=["reallocated_sectors", "pending_sectors", "life_used"]),
    ]
