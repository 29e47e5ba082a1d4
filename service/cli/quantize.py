"""`kwscope model quantize`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.cli.options import DatasetArgument, JsonFlag, named_model, open_model
from service.cli.terminal import print_json, print_table, say, warn
from service.errors import DatasetError
from service.output_files import check_writable, write_file

if TYPE_CHECKING:
    from frontend_dsp.arrays import Float32
    from service.audio.dataset import Clip
    from service.models.model import Model

_GOOD_AGREEMENT = 0.98
_MOST_COMPARED = 2000
_CLIPS_AT_ONCE = 64


def quantize(
    model: Annotated[Path, typer.Argument(callback=named_model, help="A self-describing float model.")],
    dataset: DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    clips: Annotated[int, typer.Option(min=1, max=10_000, help="Set the ranges on at most this many clips.")] = 300,
    as_json: JsonFlag = False,
) -> None:
    """Write an int8 model. Half of the clips at most set its ranges, and the others check it."""
    import numpy as np

    from service.audio.dataset import draw_clips, list_clips
    from service.convert import quantizing
    from service.measure.evaluation.intervals import share_interval
    from service.models.labels import class_of
    from service.models.model import require_graph
    from service.models.saving import described

    check_writable(output, inputs=[model])
    original = require_graph(open_model(model), "quantising")
    quantizing.check_is_float(original)
    words, features = _read_features(original, draw_clips(list_clips(dataset), clips + _MOST_COMPARED, seed=0))
    if len(words) < 2:
        raise DatasetError(f"{dataset} has under 2 readable clips; quantising needs some to measure and some to check")
    for_ranges, checked = np.split(np.random.default_rng(0).permutation(len(words)), [min(clips, len(words) // 2)])
    small = quantizing.quantize(original, features[for_ranges], output.name)
    data = described(small.data, small.spec)

    truth = np.array([class_of(words[index], original.spec.labels) for index in checked])
    result: dict[str, Any] = {"written": str(output), "calibration_clips": len(for_ranges), "clips": len(checked)}
    result["note"] = small.spec.notes[-1]
    answers = []
    for kind, version, size in (("float", original, len(original.data)), ("int8", small, len(data))):
        answers.append(version.scores(features[checked]).argmax(axis=1))
        speed = quantizing.microseconds_a_window(version, features)
        result[kind] = {"bytes": size, "microseconds": speed, "accuracy": float(np.mean(answers[-1] == truth))}
    agreed = int(np.sum(answers[0] == answers[1]))
    result |= {"agreement": agreed / len(checked), "interval": share_interval(agreed, len(checked))}
    write_file(output, data)

    if result["agreement"] < _GOOD_AGREEMENT:
        warn(f"agreement is under {_GOOD_AGREEMENT:.0%}; use more clips, as loud and as noisy as those it will hear")
    if as_json:
        print_json(result)
    else:
        _print_result(result)


def _read_features(model: "Model", clips: list["Clip"]) -> tuple[list[str], "Float32"]:
    import numpy as np

    from service.audio.dataset import Unreadable, read_clips

    unreadable: list[Unreadable] = []
    words, features = [], []
    reader = read_clips(clips, model.sample_rate, model.heard_samples, unreadable)
    while batch := list(itertools.islice(reader, _CLIPS_AT_ONCE)):
        words += [clip.word for clip, _ in batch]
        features += list(model.front_end.batch(model.judged_windows(np.stack([samples for _, samples in batch]))))
    for clip in unreadable:
        warn(f"not used: {clip.reason}")
    return words, np.array(features, np.float32)


def _print_result(result: dict[str, Any]) -> None:
    rows = [
        [kind, f"{row['bytes'] / 1000:.1f} kB", f"{row['microseconds']:.0f} us", f"{row['accuracy']:.1%}"]
        for kind, row in (("float", result["float"]), ("int8", result["int8"]))
    ]
    print_table(rows, ["", "file", "a window", "accuracy"])
    low, high = result["interval"]
    say(
        f"\nThey agree on {result['agreement']:.1%} of {result['clips']} clips (95% interval {low:.1%} to {high:.1%}); "
        f"{result['calibration_clips']} others set the ranges.\nWrote {result['written']}: {result['note']}"
    )
