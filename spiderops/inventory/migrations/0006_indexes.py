from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0005_changes"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="component",
            index=models.Index(
                condition=models.Q(retired_at__isnull=False), fields=["retired_at"], name="retired_components"
            ),
        ),
        migrations.AddIndex(
            model_name="link",
            index=models.Index(fields=["relation", "until"], name="links_by_relation"),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(fields=["aspect"], name="readings_by_aspect"),
        ),
    ]
