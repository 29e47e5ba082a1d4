"""`kwscope config`: check, show and export front-end configs."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.options import JsonFlag, open_config
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table, say
from service.errors import StorageError
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from frontend_dsp import FrontEndConfig

HEADER_FILE = "kws_tables.h"
PYTHON_FILE = "kws_features.py"

ConfigArgument = Annotated[Path, typer.Argument(help="An MfccConfig.json, in kwscope's or a GAP SDK dialect.")]

app = typer.Typer(help="Check, show and export front-end configs.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def check(
    config: ConfigArgument,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """List a config's problems and warnings. Exits with 1 if it cannot be used."""
    from frontend_dsp import ConfigError, load_config

    try:
        loaded = load_config(config)
    except ConfigError as error:
        problems, warnings, summary = list(error.problems), [], None
    else:
        problems, warnings, summary = [], [f"{config}: {warning}" for warning in loaded.warnings], loaded.summary()
    passed = not problems and not (strict and warnings)

    if as_json:
        print_json({"passed": passed, "problems": problems, "warnings": warnings, "summary": summary})
    else:
        for kind, sentences in (("problem", problems), ("warning", warnings)):
            for sentence in sentences:
                say(f"{kind}: {sentence}")
        if summary:
            say(f"{'ok' if passed else 'usable, but --strict allows no warnings'}: {summary}")
    if not passed:
        raise typer.Exit(EXIT_CHECK_FAILED)


@app.command()
def show(config: ConfigArgument, as_json: JsonFlag = False) -> None:
    """Show every resolved setting. The JSON form is itself a complete config."""
    from frontend_dsp import board_caveats
    from frontend_dsp.board.caveats import refusals
    from frontend_dsp.config.micro_keys import MICRO_KEYS
    from frontend_dsp.config.micro_rules import SHARED_KEYS
    from frontend_dsp.config.settings import KEYS

    loaded = open_config(config)
    if as_json:
        print_json(loaded.to_dict())
        return
    say(loaded.summary())
    say()
    names = [*SHARED_KEYS, *MICRO_KEYS] if loaded.microfrontend else [name for name in KEYS if name not in MICRO_KEYS]
    rows = [(KEYS[name].stage, name, _shown(getattr(loaded, name)), KEYS[name].meaning) for name in names]
    print_table(rows, header=("stage", "key", "value", "meaning"))
    _list(f"With --as-board ({loaded.dtype})", refusals(loaded) or board_caveats(loaded))


@app.command()
def export(
    config: ConfigArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write in.")] = Path("kwscope-export"),
    python: Annotated[
        bool, typer.Option("--python", help="Write one numpy-only file for Python 3.6 instead; -o may name it.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a GAP SDK JSON and a C header of tables, and list what is left to do in C."""
    from frontend_dsp.config.file import source_files
    from frontend_dsp.export.c_header import c_header
    from frontend_dsp.export.sdk_config import export_for_sdk

    loaded = open_config(config)
    if python:
        _export_python(loaded, output if output.suffix.lower() == ".py" else output / PYTHON_FILE, config, as_json)
        return
    sdk = export_for_sdk(loaded)
    files = {output / name: data for name, data in {**sdk.files, HEADER_FILE: c_header(loaded).encode()}.items()}
    sources = source_files(config)
    for path in files:
        check_writable(path)
        if path.exists() and any(map(path.samefile, sources)):
            raise StorageError(f"the export would replace its own input, {path}; choose another folder with -o")
    for path, data in files.items():
        write_file(path, data)

    if as_json:
        print_json({"files": list(map(str, files)), "set_in_c": sdk.set_in_c, "not_reproducible": sdk.not_reproducible})
        return
    for path in files:
        say(f"wrote {path}")
    _list("Set in C (MFCC_Generator's arguments, then the application)", sdk.set_in_c)
    _list("The GAP SDK cannot reproduce", sdk.not_reproducible)


@app.command()
def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from frontend_dsp.config.schema import config_schema

    say(json.dumps(config_schema(), indent=2))


@app.command()
def presets(as_json: JsonFlag = False) -> None:
    """List the presets."""
    from frontend_dsp import PRESETS

    if as_json:
        print_json({name: {"about": preset.about, "settings": preset.settings} for name, preset in PRESETS.items()})
    else:
        print_table([(name, preset.about) for name, preset in PRESETS.items()], header=("preset", "computes as"))


def _export_python(config: "FrontEndConfig", path: Path, source: Path, as_json: bool) -> None:
    from frontend_dsp.export.python_module import left_out, python_module

    check_writable(path, inputs=[source])
    write_file(path, python_module(config).encode())
    if as_json:
        print_json({"files": [str(path)], "left_out": left_out(config)})
    else:
        say(f"wrote {path}; call its features(audio)")
        _list("It leaves out", left_out(config))


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{len(value)} x {len(value[0])} table" if isinstance(value[0], tuple) else f"list of {len(value)}"
    return value if isinstance(value, str) else json.dumps(value)


def _list(title: str, sentences: list[str]) -> None:
    if sentences:
        say(f"\n{title}:")
        for sentence in sentences:
            say(f"  - {sentence}")
