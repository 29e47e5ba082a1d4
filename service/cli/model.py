"""`kwscope model`: show, import, identify and export."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.options import (
    ConfigOption,
    DatasetArgument,
    JsonFlag,
    LabelsOption,
    ProviderOption,
    finite,
    named_model,
    open_config,
    open_model,
)
from service.cli.profile import profile
from service.cli.quantize import quantize
from service.cli.terminal import EXIT_CHECK_FAILED, print_json, print_table, say, tell, warn
from service.locations import SHIPPED_INT8_MODEL
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from service.convert.identification.identify import Identification
    from service.models.keyword_model import KeywordModel

app = typer.Typer(no_args_is_help=True, help="Show, import, identify, profile, quantise and export models.")
app.command()(profile)
app.command()(quantize)

ModelArgument = Annotated[
    Path | None, typer.Argument(callback=named_model, help="A model.", show_default="the shipped model")
]
PlainArgument = Annotated[
    Path, typer.Argument(metavar="IN", callback=named_model, help="A plain .onnx or .tflite file, or its array in C.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
OutputName = Annotated[str | None, typer.Option(help="The graph output with the scores.", show_default="the first")]
StatePairs = Annotated[
    list[str] | None,
    typer.Option(metavar="INPUT=OUTPUT", help="An output that returns as state. Repeatable.", show_default="by name"),
]


class LayoutName(StrEnum):
    time_major = "time_major"
    coefficient_major = "coefficient_major"


class ExportFormat(StrEnum):
    tflite = "tflite"
    dory = "dory"


@app.command()
def show(model: ModelArgument = None, as_json: JsonFlag = False) -> None:
    """What a model says of itself."""
    from service.models.summary import summary_json, summary_rows

    loaded = open_model(model)
    if as_json:
        print_json(summary_json(loaded))
    else:
        print_table(summary_rows(loaded))


@app.command("import")
def import_(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="IN",
            callback=named_model,
            help="An .onnx or .tflite file, its array in C, a microWakeWord manifest, or an Edge Impulse library.",
        ),
    ],
    output: Output,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="The front end of its training: a file, or a preset's name.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A label a line, in the order of the outputs.")] = None,
    from_pulp: Annotated[
        Path | None, typer.Option(metavar="JSON", help="The example.json of kws-on-pulp, for all that flags leave out.")
    ] = None,
    sample_rate: Annotated[
        int | None, typer.Option(min=1000, max=192_000, help="In place of --config, for a graph that takes audio.")
    ] = None,
    shared_graphs: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="For an openWakeWord word: where melspectrogram and embedding_model are.",
            show_default="beside it",
        ),
    ] = None,
    input_scale: Annotated[float | None, typer.Option(help="S in tensor = feature / S + Z.")] = None,
    input_zero_point: Annotated[float | None, typer.Option(help="Z; 128 for the upstream GAP9 export.")] = None,
    clamp: Annotated[tuple[float, float] | None, typer.Option(metavar="LO HI", help="Limits on the tensor.")] = None,
    floor: Annotated[bool, typer.Option("--floor", help="Round the tensor down.")] = False,
    layout: Annotated[LayoutName | None, typer.Option(help="For a flat or square input.")] = None,
    clip_ms: Annotated[
        float | None, typer.Option(min=1, max=30_000, callback=finite, help="Length of a clip.", show_default="1000")
    ] = None,
    output_name: OutputName = None,
    state: StatePairs = None,
    output_scale: Annotated[
        float | None,
        typer.Option(min=1e-20, max=1e20, callback=finite, help="The real value of one step of the output."),
    ] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Fail if accuracy on these clips is poor.")
    ] = None,
    min_accuracy: Annotated[float, typer.Option(min=0, max=1, callback=finite, help="For --check.")] = 0.8,
    replace: Annotated[bool, typer.Option("--replace", help="Discard a description that the file has.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Describe a model once: write its front end and labels into a copy."""
    from service.audio.dataset import list_clips
    from service.convert.importing import edge_impulse
    from service.convert.importing.agreement import confirm_unless_plain
    from service.convert.importing.describing import ImportOptions
    from service.convert.importing.families import Statement, import_file, import_library
    from service.convert.importing.pulp_training import read_pulp_training
    from service.measure.evaluation.clips import evaluate
    from service.models.saving import check_name
    from service.models.summary import summary_json

    check_writable(output, inputs=[source, config, labels, from_pulp])
    pulp = read_pulp_training(from_pulp) if from_pulp else None
    options = ImportOptions(
        input_scale, input_zero_point, clamp, floor, layout.value if layout else None, clip_ms, output_scale
    )
    said = Statement(
        open_config(config) if config else pulp.config if pulp else None,
        labels or (pulp.labels if pulp else None),
        pulp.completing(options) if pulp else options,
        sample_rate,
        shared_graphs,
        output_name,
        tuple(state or ()),
    )
    if edge_impulse.is_library(source):
        if said != Statement():
            raise KwscopeError("an Edge Impulse library says how it was trained; leave out the flags that describe it")
        library = edge_impulse.read_library(source)
        if library.network is None:
            _report_front_end(*edge_impulse.write_front_end(library, output), as_json)
            return
        model = import_library(source, library)
    else:
        if not replace:
            confirm_unless_plain(source, said.config, labels)
        model = import_file(source, said)
    if pulp and not config:
        model.spec = model.spec.with_changes(notes=(*model.spec.notes, *pulp.notes))
    check_name(output, model.data)
    for note in model.spec.notes:
        warn(note)

    result = evaluate(model, list_clips(check))[0] if check else None
    passed = result is None or result.accuracy >= min_accuracy
    if result:
        for clip in result.unreadable:
            warn(f"not scored: {clip.reason}")
        tell(f"Accuracy {result.accuracy:.2%} on {len(result.clips)} clips.")
    if passed:
        _save(output, model, quietly=as_json)
    else:
        tell(
            f"That is below --min-accuracy {min_accuracy:g}, so nothing was written. The front end, the input scaling "
            "or the label order is probably not the training's; 'kwscope model identify' searches for all three."
        )
    if as_json:
        checked = {"accuracy": result.accuracy, "clips": len(result.clips)} if result else {}
        print_json({"written": str(output) if passed else None, **checked, **summary_json(model)})
    if not passed:
        raise typer.Exit(EXIT_CHECK_FAILED)


@app.command()
def identify(
    source: PlainArgument,
    dataset: DatasetArgument,
    output: Output,
    labels: Annotated[Path | None, typer.Option(help="The labels in order, if you know them.")] = None,
    sample_rate: Annotated[int, typer.Option(min=8000, max=48_000, help="Of the training.")] = 16_000,
    clip_ms: Annotated[float, typer.Option(min=100, max=10_000, callback=finite, help="Length of a clip.")] = 1000,
    clips: Annotated[int, typer.Option(min=10, max=10_000, help="Use at most this many clips.")] = 480,
    min_accuracy: Annotated[float, typer.Option(min=0, max=1, callback=finite, help="Write nothing below.")] = 0.6,
    output_name: OutputName = None,
    state: StatePairs = None,
    provider: ProviderOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find a plain model's front end, input scaling and label order from labelled clips."""
    from service.audio.dataset import list_clips
    from service.convert.identification import identify as identification
    from service.convert.importing.plain_graph import PlainGraph
    from service.models.saving import check_name

    check_writable(output, inputs=[source, labels])
    request = identification.Request(sample_rate, clip_ms, clips, min_accuracy, labels)
    plain = PlainGraph(source, provider, output_name, states=state or ())
    check_name(output, plain.data)
    found = identification.identify(plain, list_clips(dataset), request)
    for clip in found.unreadable:
        warn(f"not used: {clip.reason}")
    _print_ranking(found, output, as_json)
    if found.model is None:
        tell(
            f"No candidate works on these {found.clips} clips: {found.shortfall}. Nothing was written. Check "
            "--sample-rate, --clip-ms and that the clips are of the model's words; or use 'kwscope model import'."
        )
        raise typer.Exit(EXIT_CHECK_FAILED)
    for note in found.model.spec.notes:
        warn(note)
    _save(output, found.model, quietly=as_json)


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write; for DORY, a new folder.")],
    model: ModelArgument = None,
    with_frontend: Annotated[
        bool, typer.Option("--with-frontend", help="One batched graph from waveform to scores.")
    ] = False,
    pulp: Annotated[bool, typer.Option("--pulp", help="In the form of kws-on-pulp's model_fp32.onnx.")] = False,
    toolchain: Annotated[
        ExportFormat | None,
        typer.Option("--format", help="An int8 model for TensorFlow Lite Micro, or for DORY and GAP9's cluster."),
    ] = None,
    config: ConfigOption = None,
    labels: LabelsOption = None,
) -> None:
    """Write a model for other programs: TensorFlow Lite Micro, ETH's GAP9 tools, or any that has only raw audio."""
    from service.convert.exporting.pulp_model import export_pulp_model, pulp_frames
    from service.convert.exporting.waveform_model import export_waveform_model
    from service.models.model import require_graph

    if with_frontend + pulp + (toolchain is not None) != 1:
        raise KwscopeError(
            "give --with-frontend or --pulp or --format, and only one; otherwise the model file is plain ONNX already"
        )
    if toolchain == ExportFormat.dory:
        _export_dory(open_model(model or SHIPPED_INT8_MODEL, config, labels), output)
        return
    check_writable(output, inputs=[model, config, labels])
    if toolchain == ExportFormat.tflite:
        _export_tflite(open_model(model or SHIPPED_INT8_MODEL, config, labels), output)
        return
    loaded = require_graph(open_model(model, config, labels), "exporting")
    if pulp:
        write_file(output, export_pulp_model(loaded))
        shape = f"[n, 1, {pulp_frames(loaded)}, {loaded.spec.frontend.n_features}]"
        say(f"Wrote {output}: feature + 128 as float32 {shape}, to logits for {' '.join(loaded.spec.labels)}")
        return
    write_file(output, export_waveform_model(loaded))
    say(
        f"Wrote {output}: waveform float32 [n, {loaded.spec.clip_samples}] in -1..1 at {loaded.sample_rate} Hz, "
        f"to scores [n, {len(loaded.spec.labels)}]"
    )


def _export_tflite(model: "KeywordModel", output: Path) -> None:
    from service.convert.exporting.int8_models import input_formula
    from service.convert.exporting.micro_model import export_micro_model, resolver_calls
    from service.models.saving import check_name

    exported = export_micro_model(model)
    check_name(output, exported.data)
    write_file(output, exported.data)
    spec, calls = exported.spec, resolver_calls(exported.data)
    say(f"Wrote {output}: {len(exported.data):,} bytes")
    say(f"Input: int8 {list(exported.call_shape)}, frame by frame, each {input_formula(spec.input)}")
    real = f"(value - {spec.output.zero_point:g}) x {spec.output.scale:.7g}".replace("- -", "+ ")
    say(f"Output: int8 [1, {len(spec.labels)}]; {real} gives {spec.output.kind} for {' '.join(spec.labels)}")
    say(f"Operators: tflite::MicroMutableOpResolver<{len(calls)}> resolver;")
    for call in calls:
        say(f"  resolver.{call}();")


def _export_dory(model: "KeywordModel", output: Path) -> None:
    from service.convert.exporting.dory.folder import CONFIG_FILE, HEADER_FILE, dory_files
    from service.convert.exporting.int8_models import input_formula
    from service.samples.archive import check_destination, write_archive

    check_destination(output)
    files, spec = dory_files(model)
    write_archive(output, files.items())
    say(f"Wrote {output}: the integer graph, DORY's config and each layer's reference output")
    shape = [spec.frames, spec.frontend.n_features]
    say(f"Input: uint8 {shape}, frame by frame, each {input_formula(spec.input)}; {HEADER_FILE} has that in C")
    real = f"value x {spec.output.scale:.7g}"
    say(f"Output: int32 [{len(spec.labels)}]; {real} gives {spec.output.kind} for {' '.join(spec.labels)}")
    say(f"In DORY's folder, run: python network_generate.py NEMO PULP.GAP9 {output.absolute() / CONFIG_FILE}")


def _report_front_end(written: list[Path], advice: str, as_json: bool) -> None:
    if as_json:
        print_json({"written": None, "config": str(written[0]), "labels_file": str(written[1])})
    else:
        say(f"Wrote {written[0]} and {written[1]}")
    tell(advice)


def _save(path: Path, model: "KeywordModel", *, quietly: bool) -> None:
    from service.models.saving import save_model

    save_model(path, model.data, model.spec)
    if not quietly:
        say(f"Wrote {path}: {model.spec.frontend_summary}; labels {' '.join(model.spec.labels)}")


def _print_ranking(found: "Identification", output: Path, as_json: bool) -> None:
    if as_json:
        ranking = [
            {
                **entry.trial.candidate.settings(),
                "input": vars(entry.trial.candidate.scaling),
                "accuracy": entry.trial.reading.accuracy,
                "log_likelihood": entry.trial.log_likelihood,
                "tied": entry.is_tied,
            }
            for entry in found.ranking
        ]
        labels = found.model.spec.labels if found.model else None
        print_json({"written": found.model and str(output), "clips": found.clips, "labels": labels, "ranking": ranking})
        return
    rows = []
    for place, entry in enumerate(found.ranking):
        one, trial = entry.trial.candidate, entry.trial
        rows.append(
            [
                one.title,
                f"{one.frame_size}/{one.frame_step}/{one.n_fft}",
                f"{one.n_mels}, {one.fmin:g}-{one.fmax:g} Hz" + (", log-mel" if one.log_mel else ""),
                f"x / {one.scaling.scale:.3g} + {one.scaling.zero_point:.3g}",
                f"{trial.reading.accuracy:.1%}",
                f"{trial.log_likelihood:.3f}",
                "best" if place == 0 else "tied" if entry.is_tied else "",
            ]
        )
    print_table(rows, ["preset", "frame/step/FFT", "bands", "input", "accuracy", "log-likelihood", ""])
