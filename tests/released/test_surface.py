"""All that 0.1.0 offered to programs is still there. Additions pass; never edit the lists to let a removal pass."""

import ast
import importlib
import re

import pytest

from tests.released import surface
from tests.rigs.server import messages, serve


def released(kind):
    return (surface.LISTS / f"{kind}.txt").read_text(encoding="utf-8").splitlines()


def broken(old, new):
    """The facts that have gone, and what a released command or route has begun to require."""
    old, new = set(old), set(new)
    gone = {line for line in old - new if not line.endswith(surface.REQUIRED)}
    return sorted(gone | {line for line in new - old if line.endswith(surface.REQUIRED) and line.split(":")[0] in old})


def takes_every_call(old, new):
    """Whether the signature `new` gives each call that `old` took the same meaning."""

    def parameters(signature):
        parsed = ast.parse(f"def f{signature}: pass").body[0].args
        in_order = [argument.arg for argument in parsed.posonlyargs + parsed.args]
        defaults = [None] * (len(in_order) - len(parsed.defaults)) + parsed.defaults + parsed.kw_defaults
        names = in_order + [argument.arg for argument in parsed.kwonlyargs]
        by_name = {name: default and ast.unparse(default) for name, default in zip(names, defaults, strict=True)}
        return in_order, by_name, {kind for kind in ("vararg", "kwarg") if getattr(parsed, kind)}

    (old_order, old_defaults, old_stars), (new_order, new_defaults, new_stars) = parameters(old), parameters(new)
    return (
        new_order[: len(old_order)] == old_order
        and old_stars <= new_stars
        and all(name in new_defaults and value in (None, new_defaults[name]) for name, value in old_defaults.items())
        and all(default for name, default in new_defaults.items() if name not in old_defaults)
    )


def signatures(lines):
    return dict(re.fullmatch(r"([^(]*)(.*)", line).groups() for line in lines)


@pytest.fixture(scope="module")
def server():
    with serve("--source", "none") as running:
        yield running


def test_commands_and_flags():
    assert broken(released("commands"), surface.commands()) == []


@pytest.mark.slow
def test_routes_and_their_fields(server):
    assert broken(released("routes"), surface.routes(server.http.get("/openapi.json").json())) == []


@pytest.mark.slow
def test_routes_that_openapi_leaves_out(server):
    for path in ("/", "/docs", "/static/index.html"):
        assert server.http.get(path).status_code == 200
    with server.socket("/ws/events") as events:
        assert next(messages(events, "status"))["ready"]
    with server.socket("/ws/audio?rate=48000&format=f32le&channels=2&source=browser&name=mine") as audio:
        audio.send(bytes(800))
        audio.send('{"type": "end"}')
        assert list(audio) == []


@pytest.mark.parametrize("module", sorted({line.split(":")[0] for line in released("python")}))
def test_python_names_with_their_members_and_arguments(module):
    old = signatures(line for line in released("python") if line.startswith(f"{module}:"))
    names = {re.match(r"\S+ (\w+)", line)[1] for line in old}
    imported = importlib.import_module(module)
    assert names <= set(getattr(imported, "__all__", vars(imported)))
    new = signatures(line for name in names for line in surface.python_names(module, name))
    assert sorted(old.keys() - new.keys()) == []
    changed = {name: (was, new[name]) for name, was in old.items() if was and was != new[name]}
    assert {name: (was, now) for name, (was, now) in changed.items() if not (now and takes_every_call(was, now))} == {}


@pytest.mark.parametrize(
    ("new", "is_compatible"),
    [
        ("(a, b=1, d=0, *, c=2, e=None)", True),
        ("(a=0, b=1, c=2)", True),
        ("(a, *, b=1, c=2)", False),
        ("(x, b=1, *, c=2)", False),
        ("(a, b, *, c=2)", False),
        ("(a, b=5, *, c=2)", False),
        ("(a, b=1)", False),
        ("(a, b=1, *, c=2, d)", False),
    ],
)
def test_a_signature_may_only_grow(new, is_compatible):
    assert takes_every_call("(a, b=1, *, c=2)", new) == is_compatible


def test_a_command_may_only_grow():
    old = ["k", "k: -a", "k: -a is required", "k: -b"]
    assert broken(old, ["k", "k: -a", "k: -b", "k: -c", "n", "n: -x is required"]) == []
    assert broken(old, ["k", "k: -a", "k: -c is required"]) == ["k: -b", "k: -c is required"]
