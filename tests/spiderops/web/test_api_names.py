from spiderops.web.api import api


def test_no_two_schemas_share_a_name():
    """OpenAPI has one list of them, where the later would replace the earlier."""
    shapes = {}
    operations = (
        op for _, router in api._routers for view in router.path_operations.values() for op in view.operations
    )
    for model in (each for op in operations for each in op.response_models.values()):
        defined = model.model_json_schema(mode="serialization") if hasattr(model, "model_json_schema") else {}
        for name, shape in defined.get("$defs", {}).items():
            shapes.setdefault(name, set()).add(tuple(shape.get("properties", ())))
    assert len(shapes) > 100
    assert {name: its for name, its in shapes.items() if len(its) > 1} == {}
