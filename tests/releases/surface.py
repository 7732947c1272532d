"""What a program may rely on, as lines of text. A release's lines must all be found in each later one."""

import argparse
import ast
import contextlib
import hashlib
import importlib
import inspect
import io
import re
import sys
import tomllib
from unittest import mock

PACKAGES = ("collectors", "nagios_checks", "spiderops")
_OWN_DUNDERS = ("__call__", "__enter__", "__iter__", "__len__", "__getitem__", "__contains__")


def migration_digests(checkout):
    files = sorted(checkout.glob("spiderops/*/migrations/0*.py"))
    return {str(file.relative_to(checkout)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def surface(checkout, released=()):
    """Each public thing, with the arguments that it takes. The checkout must be the one that is imported.

    A name that a module merely imports counts only if it is among the `released`, which may have moved since.
    """
    found = dict([*_python(checkout, released), *_commands(checkout), *_routes(), *_settings(), *_names()])
    return dict(sorted(found.items()))


def broken(released, current):
    for name, before in released.items():
        if name not in current:
            yield f"{name} is gone"
        elif not _takes_the_same_calls(before.split(), current[name].split()):
            yield f"{name} took ({before}) and now takes ({current[name]})"


def _takes_the_same_calls(before, after):
    """An argument is `name`, or `name=` if it may be left out. Those after `*` are given by name only."""

    def split(arguments):
        at = next((at for at, each in enumerate(arguments) if re.fullmatch(r"\*\w*", each)), len(arguments))
        return [each.rstrip("=") for each in arguments[:at]], {each.rstrip("=") for each in arguments} - {"*"}

    def required(arguments):
        return {each for each in arguments if not each.endswith("=") and not each.startswith("*")}

    (old_order, old_names), (new_order, new_names) = split(before), split(after)
    return new_order[: len(old_order)] == old_order and old_names <= new_names and required(after) <= required(before)


def _python(checkout, released):
    for file in sorted(file for package in PACKAGES for file in (checkout / package).rglob("*.py")):
        parts = file.relative_to(checkout).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if any(part.startswith("_") or part == "migrations" for part in parts):
            continue
        module = importlib.import_module(".".join(parts))
        yield module.__name__, ""
        kept = (name for name in vars(module) if f"{module.__name__}.{name}" in released)
        for name in {*kept, *getattr(module, "__all__", ()), *_defined(ast.parse(file.read_text()).body)}:
            if not name.startswith("_"):
                yield from _described(f"{module.__name__}.{name}", getattr(module, name))


def _defined(statements):
    for each in statements:
        if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield each.name
        elif isinstance(each, ast.Assign | ast.AnnAssign):
            for target in getattr(each, "targets", None) or [each.target]:
                yield from (name.id for name in getattr(target, "elts", [target]) if isinstance(name, ast.Name))


def _described(name, thing):
    yield name, _arguments(thing) if inspect.isfunction(inspect.unwrap(thing)) or inspect.isclass(thing) else ""
    for owner in thing.__mro__ if inspect.isclass(thing) else ():
        if owner.__module__.partition(".")[0] not in PACKAGES:
            continue
        for member in {*vars(owner), *inspect.get_annotations(owner)} - {"Meta", "model_config"}:
            if not member.startswith("_") or member in _OWN_DUNDERS:
                value = inspect.getattr_static(thing, member, None)
                is_method = inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)
                yield f"{name}.{member}", _arguments(getattr(thing, member)) if is_method else ""


def _arguments(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        # It has the constructor of a built-in class.
        return ""
    words = []
    for each in parameters:
        if each.kind is each.KEYWORD_ONLY and not {"*", "*args"} & set(words):
            words.append("*")
        usual = each.name + ("" if each.default is each.empty else "=")
        words.append({each.VAR_POSITIONAL: "*args", each.VAR_KEYWORD: "**kwargs"}.get(each.kind, usual))
    return " ".join(words)


def _commands(checkout):
    from spiderops.cli import _parser

    yield from _command("spiderops", _parser())
    for program, entry in tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["scripts"].items():
        if program != "spiderops":
            yield from _command(program, _parser_of(entry))


def _parser_of(entry):
    """A plugin makes its parser and uses it in one go."""
    module, function = entry.split(":")
    asked = mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit)
    quiet = contextlib.redirect_stdout(io.StringIO())
    with asked as parse, quiet, mock.patch.object(sys, "argv", [module]), contextlib.suppress(SystemExit):
        getattr(importlib.import_module(module), function)()
    return parse.call_args.args[0]


def _command(name, parser):
    positional = [each for each in parser._actions if not each.option_strings]
    words = [f"argument{at}{'' if each.required and each.nargs != '*' else '='}" for at, each in enumerate(positional)]
    flags = [flag + ("" if each.required else "=") for each in parser._actions for flag in each.option_strings]
    yield f"command {name}", " ".join([*words, "*", *flags])
    for action in parser._actions:
        for choice in action.choices or ():
            if isinstance(action, argparse._SubParsersAction):
                yield from _command(f"{name} {choice}", action.choices[choice])
            else:
                yield " ".join(["command", name, *action.option_strings[-1:], str(choice)]), ""


def _routes():
    from django.urls import get_resolver

    from spiderops.web.api import api

    yield from ((f"page /{path}", "") for path in _paths(get_resolver().url_patterns) if "api/" not in path)
    schema = api.get_openapi_schema()
    schemas = schema["components"]["schemas"]
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            route, parameters = f"route {method.upper()} {path}", operation.get("parameters", [])
            yield route, " ".join(["*", *(each["name"] + ("" if each.get("required") else "=") for each in parameters)])
            for form in operation.get("requestBody", {}).get("content", {}).values():
                yield from _keys(f"{route} takes ", form["schema"], schemas, is_input=True)
            for status, reply in operation["responses"].items():
                if str(status).startswith("2") and (form := reply.get("content", {}).get("application/json")):
                    yield from _keys(f"{route} gives ", form["schema"], schemas, is_input=False)


def _paths(patterns, prefix=""):
    for each in patterns:
        path = prefix + re.sub(r"<.*?>", "<>", str(each.pattern))
        yield from _paths(each.url_patterns, path) if hasattr(each, "url_patterns") else [path]


def _keys(name, schema, schemas, *, is_input, within=()):
    """A line for each object in a JSON schema. No key of an input may become required."""
    if (reference := schema.get("$ref")) and reference not in within:
        named = schemas[reference.rpartition("/")[2]]
        yield from _keys(name, named, schemas, is_input=is_input, within=(*within, reference))
    if properties := schema.get("properties"):
        required = schema.get("required", ()) if is_input else ()
        yield f"{name}.", " ".join(["*", *(key + ("" if key in required else "=") for key in properties)])
        for key, each in properties.items():
            yield from _keys(f"{name}.{key}", each, schemas, is_input=is_input, within=within)
    inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("allOf", ())]
    choices = [each for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ())) if each.get("type") != "null"]
    for each in filter(lambda each: isinstance(each, dict), inner):
        yield from _keys(name, each, schemas, is_input=is_input, within=within)
    for at, each in enumerate(choices):
        yield from _keys(name + (f"|{at}" if at else ""), each, schemas, is_input=is_input, within=within)


def _settings():
    from spiderops.site import Site

    schema = Site.model_json_schema()
    yield from _keys("site file ", schema, schema["$defs"], is_input=True)


def _names():
    """Those that stand in site files, Nagios configurations and URLs."""
    from collectors.registry import SERVER_SOURCES
    from spiderops.alerts.checks import CHECKS, RULES
    from spiderops.metrics.families import METRICS

    for kind, names in {"source": SERVER_SOURCES, "check": CHECKS, "rule": RULES, "metric": METRICS}.items():
        yield from ((f"{kind} {name}", "") for name in names)
