from django.db import migrations, models
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce


class Migration(migrations.Migration):
    dependencies = [("inventory", "0006_indexes")]

    operations = [
        migrations.AddIndex(
            model_name="component",
            index=models.Index(Coalesce(KT("attributes__array_name"), KT("attributes__array")), name="parts_of_arrays"),
        ),
    ]
