import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Installation",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("simulated_site", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.CreateModel(
            name="Component",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("kind", models.TextField()),
                ("key", models.TextField()),
                ("name", models.TextField(db_index=True)),
                ("attributes", models.JSONField(default=dict)),
                ("first_seen", models.DateTimeField()),
                ("retired_at", models.DateTimeField(null=True)),
                ("retired_reason", models.TextField(blank=True, db_default="")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "key"), name="component_identity")],
            },
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("part", models.TextField()),
                ("instance", models.TextField()),
                ("seen_at", models.DateTimeField()),
                ("details", models.JSONField(default=dict)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("part", "instance"), name="heartbeat_identity")],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("node", models.TextField()),
                ("collector", models.TextField()),
                ("mode", models.TextField()),
                ("interval_seconds", models.FloatField(null=True)),
                ("stale_after_seconds", models.FloatField()),
                ("poller", models.TextField(blank=True, db_default="")),
                ("last_attempt", models.DateTimeField(null=True)),
                ("last_success", models.DateTimeField(null=True)),
                ("duration_seconds", models.FloatField(null=True)),
                ("error", models.TextField(blank=True, db_default="")),
                ("warnings", models.JSONField(default=list)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("node", "collector"), name="source_identity")],
            },
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "component", "aspect", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("aspect", models.TextField()),
                ("values", models.JSONField()),
                ("seen_at", models.DateTimeField()),
                ("counted_at", models.DateTimeField()),
                ("clock", models.FloatField(null=True)),
                ("epoch", models.TextField(null=True)),
                ("missing_since", models.DateTimeField(null=True)),
                (
                    "component",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="readings",
                        to="inventory.component",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="readings",
                        to="inventory.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("relation", models.TextField()),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField(null=True)),
                (
                    "child",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="parent_links",
                        to="inventory.component",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="child_links",
                        to="inventory.component",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("until", None)),
                        fields=("child", "relation"),
                        name="one_current_link",
                    )
                ],
            },
        ),
    ]
