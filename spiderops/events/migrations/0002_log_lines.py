from django.db import migrations

from spiderops.metrics.partitions import create_table

# `time` is the arrival, so that retention and partitions never depend on a sender's clock.
# `logged_at` is what the line itself says, and `event_time` is whichever of the two is believed.
_COLUMNS = """
    time timestamptz NOT NULL, event_time timestamptz NOT NULL, logged_at timestamptz,
    batch uuid NOT NULL, number integer NOT NULL,
    host text NOT NULL, program text, message text NOT NULL,
    kind text, part text, template text, target text, peer text, device text
"""


class Migration(migrations.Migration):
    dependencies = [("events", "0001_initial"), ("metrics", "0002_sample_tables")]

    operations = [
        migrations.RunPython(lambda *_: create_table("log_lines", _COLUMNS, 86400)),
        migrations.RunSQL("CREATE INDEX ON log_lines (time)"),
        migrations.RunSQL("CREATE INDEX ON log_lines (event_time)"),
        migrations.RunSQL("CREATE INDEX ON log_lines (host, event_time)"),
    ]
