from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="NextOutage",
            fields=[
                ("rule", models.TextField(primary_key=True, serialize=False)),
                ("key", models.TextField()),
                ("checked_at", models.DateTimeField()),
            ],
        ),
    ]
