"""`kwscope model profile`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from service.cli.options import JsonFlag, ProviderOption, named_model, open_model
from service.cli.terminal import print_json, print_table, say, warn
from service.locations import SHIPPED_MODEL

_NAME_WIDTH = 40


def profile(
    model: Annotated[
        Path | None,
        typer.Argument(callback=named_model, help="A model, or a plain file.", show_default="the shipped model"),
    ] = None,
    runs: Annotated[int, typer.Option(min=2, max=100_000, help="Warm calls to time.")] = 200,
    provider: ProviderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Parameters, multiply-accumulates, activation memory and this computer's time, for each layer."""
    from service.convert.importing.plain_graph import PlainGraph
    from service.models.files import PlainModelError
    from service.models.open_wake_word import OpenWakeWordModel
    from service.models.saving import require_file_format
    from service.profiling import profile_network

    path = model or SHIPPED_MODEL
    try:
        described = open_model(path, provider=provider)
        require_file_format(described, "profiling")
        data = described.data
    except PlainModelError:
        described, data = None, PlainGraph(path, provider).data
    result = {"model": path.name, **profile_network(data, described, runs=runs, provider=provider)}
    if isinstance(described, OpenWakeWordModel):
        warn("these are the word's own figures; the two shared graphs do most of the work, and are not in them")
    if uncounted := sorted({layer["operator"] for layer in result["layers"] if layer["macs"] is None}):
        warn(f"the multiply-accumulates of {', '.join(uncounted)} are not counted")
    if as_json:
        print_json(result)
    else:
        _print_profile(result)


def _print_profile(result: dict[str, Any]) -> None:
    rows = [
        [
            layer["name"][-_NAME_WIDTH:],
            layer["operator"],
            "x".join(map(str, layer["output_shape"])),
            *(_figure(layer[key]) for key in ("parameters", "macs", "activation_bytes", "live_bytes", "first_us")),
            *(_figure((layer["warm_us"] or {}).get(key)) for key in ("median", "p90", "max")),
        ]
        for layer in result["layers"]
    ]
    costs = ["parameters", "MACs", "output B", "live B"]
    print_table(rows, ["layer", "operator", "output", *costs, "first us", "median", "p90", "max"])
    say(
        f"\n{result['parameters']:,} parameters in {result['parameter_bytes']:,} bytes; {result['macs']:,} "
        f"multiply-accumulates; at most {result['peak_activation_bytes']:,} bytes of activations at once.\n"
    )
    wholes = {"whole network": result["network"], "front end, one clip": result["front_end"]}
    print_table(
        [
            [name, *map(_figure, [times["first_us"], *times["warm_us"].values()])]
            for name, times in wholes.items()
            if times
        ],
        [f"us, {result['runs']} warm calls", "first", *result["network"]["warm_us"]],
    )


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"
