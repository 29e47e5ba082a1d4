"""`kwscope samples`: list, import, export, remove, restore and forget. Recording is in samples_record.py."""

import contextlib
import time
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from frontend_dsp import KwscopeError
from service.cli import samples_record
from service.cli.options import DataOption, JsonFlag, ModelOption, SplitName, finite, open_model
from service.cli.samples_options import describe, open_store
from service.cli.terminal import print_json, print_table, say, tell, warn
from service.wording import as_text, counted

if TYPE_CHECKING:
    from service.models.keyword_model import KeywordModel
    from service.samples.catalogue import Counts
    from service.samples.importing import ImportOptions
    from service.samples.sample import Selection
    from service.samples.store import SampleStore

app = typer.Typer(help="Record, list, import and export labelled samples.", no_args_is_help=True, rich_markup_mode=None)
app.command()(samples_record.record)

_POLL_SECONDS = 0.05
_MOST_SHOWN = 20


class FormatName(StrEnum):
    speech_commands = "speech-commands"
    edge_impulse = "edge-impulse"
    npz = "npz"
    pulp = "pulp"
    odda = "odda"


class SplitRule(StrEnum):
    speaker = "speaker"
    clip = "clip"


LabelFilter = Annotated[str | None, typer.Option("--label", help="Only this label.")]
SpeakerFilter = Annotated[str | None, typer.Option("--speaker", help="Only this speaker.")]
DeviceFilter = Annotated[str | None, typer.Option("--device", help="Only this device.")]
FlagFilter = Annotated[
    str | None,
    typer.Option(
        "--flag", help="good, flagged, clipped, too_quiet, cut_off, lost_audio, duplicate or model_disagrees."
    ),
]
IdsArgument = Annotated[list[int] | None, typer.Argument(help="Ids from 'samples list'.")]


@app.command("list")
def list_samples(
    data: DataOption = None,
    label: LabelFilter = None,
    speaker: SpeakerFilter = None,
    device: DeviceFilter = None,
    flag: FlagFilter = None,
    split: Annotated[SplitName, typer.Option(help="Only this split.")] = SplitName.all,
    model_labelled: Annotated[bool, typer.Option("--model-labelled", help="Only unconfirmed labels.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="List the trash.")] = False,
    missing: Annotated[bool, typer.Option("--missing", help="List the samples whose files are missing.")] = False,
    check: Annotated[bool, typer.Option("--check", help="First ask --model about each clip.")] = False,
    model: ModelOption = None,
    limit: Annotated[int | None, typer.Option(min=0, max=10**9, show_default="20, or all with --json")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List samples, newest first, and count them by label, speaker, device and split."""
    from service.samples.notices import losses
    from service.samples.splits import split_warning

    store = open_store(data, must_write=check, tell_losses=False)
    labeller = "model" if model_labelled else None
    chosen = _selection(label=label, speaker=speaker, device=device, flag=flag, labelled_by=labeller)
    chosen = replace(chosen, deleted=deleted, missing=missing, split=None if split == SplitName.all else split.value)
    if check:
        store.check(replace(chosen, flag=None), open_model(model))
    samples = store.find(chosen, limit if limit is not None else -1 if as_json else _MOST_SHOWN)
    total, counts = store.count(chosen), store.counts()
    warnings = list(filter(None, [*losses(store), split_warning(counts.splits), *counts.unreadable]))
    for warning in warnings[:_MOST_SHOWN]:
        warn(warning)
    if as_json:
        listed = [sample.to_json() for sample in samples]
        print_json(
            {
                "folder": str(store.root),
                "total": total,
                "samples": listed,
                "counts": asdict(counts),
                "warnings": warnings,
            }
        )
        return
    if samples:
        rows = [[one.id, one.path, f"{one.seconds:.2f}", one.split, describe(one)] for one in samples]
        print_table(rows, ["id", "file", "seconds", "split", "quality"])
    held = counted(counts.samples, "sample")
    say(f"{len(samples)} of {total} shown; {held} in {store.root}, {counts.deleted} in its trash.")
    _print_counts(counts)


@app.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="A folder, a zip or one audio file.")],
    data: DataOption = None,
    label: Annotated[str | None, typer.Option(help="The label of every file.")] = None,
    label_level: Annotated[
        int | None, typer.Option(min=1, help="Which folder is the label; 1 is the outermost inside SOURCE.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(help="For files whose name has none.")] = None,
    device: Annotated[str, typer.Option(help="What they were recorded through.")] = "",
    suggest: Annotated[bool, typer.Option("--suggest", help="Let the model label files that have no label.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Import WAV files as they are written, until Ctrl-C.")] = False,
    settle: Annotated[
        float, typer.Option(min=0.1, callback=finite, help="Seconds that --watch lets a doubtful file rest.")
    ] = 5.0,
    count: Annotated[int | None, typer.Option(min=1, help="End --watch after so many samples.")] = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Import clips in the layout of Speech Commands or of Edge Impulse."""
    from service.samples.importing import ImportOptions, import_samples

    options = ImportOptions(label, speaker, suggest or watch, as_text(device), label_level)
    spotter, store = open_model(model), open_store(data, must_write=True)
    if watch:
        with contextlib.suppress(KeyboardInterrupt):
            _watch(store, source, spotter, options, settle, count, as_json)
        return
    report = import_samples(store, source, spotter, options)
    for refusal in report.refused[:_MOST_SHOWN]:
        warn(f"not imported: {refusal}")
    for warning in report.warnings[:_MOST_SHOWN]:
        warn(warning)
    if as_json:
        print_json(asdict(report))
        return
    say(
        f"Imported {counted(report.imported, 'sample')} into {store.root} ({report.flagged} flagged, "
        f"{report.model_labelled} model-labelled); {counted(report.already_there, 'was', 'were')} there already, "
        f"and {counted(len(report.refused), 'was', 'were')} refused."
    )
    if report.facts_restored:
        say(f"{report.facts_restored} of those that were there had no history, and got the import's.")
    if report.labels:
        say(f"Labels: {_tally(report.labels)}.")


@app.command()
def export(
    destination: Annotated[Path | None, typer.Argument(help="A new folder, or a name that ends in .zip.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The destination, as an option.")] = None,
    format_name: Annotated[FormatName, typer.Option("--format")] = FormatName.speech_commands,
    split_by: Annotated[
        SplitRule | None, typer.Option(help="clip, where speakers are few.", show_default="speaker")
    ] = None,
    merge: Annotated[Path | None, typer.Option(help="For pulp: a dataset to include. It is not changed.")] = None,
    repeat: Annotated[int, typer.Option(help="For pulp: copies of each of your training clips.")] = 1,
    data: DataOption = None,
    label: LabelFilter = None,
    speaker: SpeakerFilter = None,
    device: DeviceFilter = None,
    flag: FlagFilter = None,
    model: ModelOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the samples as a dataset for another tool, with a metadata.csv."""
    from service.samples.archive import check_destination, write_archive
    from service.samples.exporting import ExportOptions, plan_export

    if (wanted := destination or output) is None or (destination and output):
        raise KwscopeError("give one destination, such as: kwscope samples export my-dataset")
    target, store = wanted.resolve(), open_store(data, must_write=False)
    for dataset in filter(None, (store.root / "samples", store.root / "trash", merge)):
        if target.is_relative_to(dataset.resolve()):
            raise KwscopeError(f"{wanted} lies inside {dataset}, and would become part of it; choose another place")
    check_destination(target)
    place = None if target.suffix.lower() == ".zip" else target
    options = ExportOptions(format_name.value, split_by.value if split_by else None, merge, repeat, place)
    chosen = _selection(label=label, speaker=speaker, device=device, flag=flag)
    plan = plan_export(store, chosen, open_model(model), options)
    write_archive(target, plan.files)
    for warning in plan.warnings:
        warn(warning)
    result: dict[str, Any] = plan.to_json() | {"destination": str(target)}
    if as_json:
        print_json(result)
    else:
        merged = f", beside {counted(plan.merged, 'merged file')}" if plan.merged else ""
        splits = _tally(result["splits"]) or "no clips"
        say(f"Wrote {counted(result['samples'], 'sample')} to {wanted} ({splits}){merged}.")


@app.command()
def remove(
    ids: IdsArgument = None,
    data: DataOption = None,
    label: LabelFilter = None,
    speaker: SpeakerFilter = None,
    flag: FlagFilter = None,
    forever: Annotated[bool, typer.Option("--forever", help="Erase them, and their like in the trash.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Move samples to the trash: all of one speaker's, for example."""
    if not (ids or label or speaker or flag):
        raise KwscopeError("say which samples: give ids, --speaker, --label or --flag")
    store = open_store(data, must_write=True)
    chosen = _selection(ids=ids or None, label=label, speaker=speaker, flag=flag)
    removed = store.delete(chosen)
    if forever:
        removed = store.erase(chosen) + store.erase(_selection(ids=removed))
    done = "Erased {}." if forever else "Moved {} to the trash; 'samples restore' undoes that."
    _report(removed, done, as_json)


@app.command()
def restore(
    ids: IdsArgument = None,
    data: DataOption = None,
    label: LabelFilter = None,
    speaker: SpeakerFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring samples back from the trash; by default all."""
    restored = open_store(data, must_write=True).restore(_selection(ids=ids or None, label=label, speaker=speaker))
    _report(restored, "Restored {}.", as_json)


@app.command()
def forget(
    ids: IdsArgument = None,
    data: DataOption = None,
    label: LabelFilter = None,
    speaker: SpeakerFilter = None,
    as_json: JsonFlag = False,
) -> None:
    """Drop, for good, what is known of samples whose files are missing; by default of all."""
    store = open_store(data, must_write=True, tell_losses=False)
    if not (forgotten := store.forget(_selection(ids=ids or None, label=label, speaker=speaker))):
        raise KwscopeError("no such sample's file is missing; see 'kwscope samples list --missing', and check --data")
    _report(forgotten, "Forgot {} with no file.", as_json)


def _selection(**conditions: Any) -> "Selection":
    from pydantic import TypeAdapter, ValidationError

    from service.models.spec import describe_invalid
    from service.samples.sample import Selection

    try:
        return TypeAdapter(Selection).validate_python(conditions)
    except ValidationError as error:
        raise KwscopeError(f"--{describe_invalid(error.errors())}") from None


def _report(ids: list[int], sentence: str, as_json: bool) -> None:
    if not ids:
        raise KwscopeError("no sample fits that; see 'kwscope samples list', and check --data")
    if as_json:
        print_json({"ids": ids})
    else:
        say(sentence.format(counted(len(ids), "sample")))


def _tally(counts: dict[str, int]) -> str:
    largest = sorted(counts.items(), key=lambda item: -item[1])[:_MOST_SHOWN]
    more = f", and {len(counts) - len(largest)} more" if len(counts) > len(largest) else ""
    return ", ".join(f"{name or 'not known'} {number}" for name, number in largest) + more


def _print_counts(counts: "Counts") -> None:
    groups = {"labels": counts.labels, "speakers": counts.speakers, "devices": counts.devices}
    if counts.samples:
        print_table(
            [name, _tally(group)]
            for name, group in (groups | {"splits": counts.splits, "quality": counts.flags}).items()
        )


def _watch(
    store: "SampleStore",
    folder: Path,
    model: "KeywordModel",
    options: "ImportOptions",
    settle: float,
    count: int | None,
    as_json: bool,
) -> None:
    from service.samples.importing import check_outside, read_lone_file
    from service.samples.watching import Watcher

    if not folder.is_dir():
        raise KwscopeError(f"{folder} is not a folder; --watch takes the one that the firmware writes its WAV files to")
    check_outside(store, folder)
    watcher, stored = Watcher(folder, settle), 0
    tell(f"Watching {folder}. Ctrl-C stops it.")
    while count is None or stored < count:
        for path, content in watcher.poll(time.monotonic()):
            name, warnings = PurePosixPath(path.relative_to(folder).as_posix()), list[str]()
            try:
                new = read_lone_file(name, content, model, options, warnings)
            except KwscopeError as error:
                warn(f"not imported: {name}: {error}")
                continue
            for warning in warnings:
                warn(warning)
            # Whatever its label: a person may have corrected it since.
            if store.first_copy(replace(new, label=None)) is None:
                [sample] = store.add([new], model)
                stored += 1
                if as_json:
                    print_json(sample.to_json())
                else:
                    say(f"{name} -> {sample.path}: {describe(sample)}")
        time.sleep(_POLL_SECONDS)
