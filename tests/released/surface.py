"""Lists what a checkout offers to programs, a fact a line. Run on a release, it writes the lists in `surface/`.

cd RELEASE && PYTHONPATH=. python THIS_FILE
"""

import ast
import enum
import importlib
import inspect
import re
from pathlib import Path

import typer

from service.cli.main import app
from tests.rigs.server import serve

LISTS = Path(__file__).parent / "surface"
PACKAGES = ("frontend_dsp", "mcu_bridge", "service")
MODULES_IN_THE_MANUAL = ("service.locations", "service.models.model")
"""They have no `__all__`."""
REQUIRED = " is required"
_LITERALS = (type(None), bool, int, float, str, bytes)
_PROTOCOL_METHODS = {"__call__", "__enter__", "__exit__", "__iter__", "__len__", "__getitem__"}


def commands(command=None, name="kwscope"):
    command = command or typer.main.get_command(app)
    yield name
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        shown, _ = parameter.get_help_record(typer.Context(command)) or ("", "")
        choices = [choice for found in re.findall(r"[\w-]+(?:\|[\w-]+)+", shown) for choice in found.split("|")]
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
            values = choices or ["..." * (parameter.nargs == -1)]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
            values = choices or [" ".join(["VALUE"] * (0 if parameter.is_flag else parameter.nargs))]
        yield from (f"{name}: {spelling} {value}".rstrip() for spelling in spellings for value in values)
        if parameter.envvar:
            yield f"{name}: ${parameter.envvar}"
        if parameter.required:
            yield f"{name}: {spellings[0]}{REQUIRED}"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def routes(openapi):
    def alternatives(schema):
        if "$ref" in schema:
            yield from alternatives(openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        else:
            yield schema
            for inner in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
                yield from alternatives(inner)

    def taken(name, schema, is_required):
        choices = [choice for option in alternatives(schema) for choice in option.get("enum", ())]
        yield from [f"{name} {choice}" for choice in choices] or [name]
        if is_required:
            yield name + REQUIRED

    def fields(message):
        for option in alternatives(message.get("content", {}).get("application/json", {}).get("schema", {})):
            for field, schema in option.get("properties", {}).items():
                yield field, schema, field in option.get("required", ())

    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {re.sub(r'{[^}]*}', '{id}', path)}")
            for query in operation.get("parameters", ()):
                if query["in"] == "query":
                    yield from taken(f"{route}: ?{query['name']}", query["schema"], query["required"])
            for field, schema, is_required in fields(operation.get("requestBody", {})):
                yield from taken(f"{route}: takes {field}", schema, is_required)
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    yield f"{route}: answers {status}"
                    yield from (f"{route}: gives {field}" for field, _, _ in fields(answer))


def names_in(module):
    """Its `__all__`, or else the public names that it defines itself."""
    if hasattr(module, "__all__"):
        return module.__all__
    statements = ast.parse(inspect.getsource(module)).body
    names = [node.name for node in statements if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    names += [target.id for node in statements if isinstance(node, ast.Assign) for target in node.targets]
    return [name for name in names if not name.startswith("_")]


def python_names(module_name, name):
    """The line of one name and, for a class, those of its members."""
    value, path = getattr(importlib.import_module(module_name), name), f"{module_name}: {name}"
    if not inspect.isclass(value):
        yield path + _signature(value)
        return
    ours = [base for base in value.__mro__ if base.__module__.split(".")[0] in PACKAGES]
    if issubclass(value, enum.Enum):
        yield path
        yield from (f"{path}.{key} = {member.value!r}" for key, member in value.__members__.items())
    else:
        yield path + (_signature(value) if inspect.isfunction(value.__init__) else "")
    if issubclass(value, BaseException):
        yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1:] if base not in Exception.__mro__)
    members = {member for base in ours for member in _members(base)} - set(getattr(value, "__members__", ()))
    for member in sorted(members):
        if not member.startswith("_") or member in _PROTOCOL_METHODS:
            yield f"{path}.{member}{'' if member == '__exit__' else _signature(getattr(value, member, None))}"


def _members(cls):
    yield from vars(cls)
    yield from inspect.get_annotations(cls)
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr


def _signature(function):
    """Without types and `self`. A default that is no literal is `...`."""
    if not (inspect.isfunction(function) or inspect.ismethod(function) or inspect.isclass(function)):
        return ""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        is_literal = parameter.default is parameter.empty or type(parameter.default) in _LITERALS
        if parameter.name != "self":
            parameters.append(
                parameter.replace(annotation=parameter.empty, default=parameter.default if is_literal else ...)
            )
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def _public_modules():
    for package in PACKAGES:
        for path in sorted(Path(package).rglob("*.py")):
            if re.search(r"^__all__ =", path.read_text(encoding="utf-8"), re.MULTILINE):
                yield ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    yield from MODULES_IN_THE_MANUAL


def main():
    with serve("--source", "none") as server:
        openapi = server.http.get("/openapi.json").json()
    modules = map(importlib.import_module, _public_modules())
    python = [line for module in modules for name in names_in(module) for line in python_names(module.__name__, name)]
    LISTS.mkdir(exist_ok=True)
    for name, lines in {"commands": commands(), "routes": routes(openapi), "python": python}.items():
        (LISTS / f"{name}.txt").write_text("".join(f"{line}\n" for line in dict.fromkeys(lines)), encoding="utf-8")


if __name__ == "__main__":
    main()
