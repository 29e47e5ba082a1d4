"""`kwscope train`."""

import importlib.util
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from frontend_dsp import FrontEnd, KwscopeError
from service.cli.options import DatasetArgument, JsonFlag, ModelOption, finite, named_model, open_config, open_model
from service.cli.terminal import print_json, say, tell, warn
from service.locations import SHIPPED_CONFIG, SHIPPED_MODEL


class Architecture(StrEnum):
    temporal = "temporal"
    temporal_wide = "temporal-wide"
    temporal_deep = "temporal-deep"
    s = "s"
    m = "m"
    l = "l"  # noqa: E741


class TrainingSplit(StrEnum):
    training = "training"
    all = "all"


def train(
    dataset: DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model to write.")] = Path("model.onnx"),
    talk: Annotated[
        Path | None, typer.Option(help="Ordinary speech without the keywords: to be ignored, and heard through.")
    ] = None,
    noise: Annotated[
        list[Path] | None, typer.Option(help="Steady noise to mix under the words: a file or a folder. Repeatable.")
    ] = None,
    music: Annotated[list[Path] | None, typer.Option(help="Music or other sounds, likewise. Repeatable.")] = None,
    words: Annotated[
        str, typer.Option(help="Keywords, with commas.", show_default="the ten commands, or else every folder")
    ] = "",
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="The front end.", show_default="the shipped one")
    ] = None,
    extra: Annotated[
        list[Path] | None, typer.Option(help="More clips, such as synthetic words, for 7% of examples. Repeatable.")
    ] = None,
    architecture: Annotated[
        Architecture | None, typer.Option("--arch", help="s, m and l are Arm's DS-CNNs.", show_default="temporal")
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the weights of --model; best with few clips.")
    ] = False,
    model: ModelOption = None,
    teacher: Annotated[
        Path | None,
        typer.Option(
            callback=named_model, help="A larger model that 'train' made of the same data, to learn from its scores."
        ),
    ] = None,
    clip_ms: Annotated[
        int | None, typer.Option(min=200, max=5000, help="Length of a clip.", show_default="1000")
    ] = None,
    split: Annotated[
        TrainingSplit, typer.Option(help="all: also the validation and testing speakers, when there are few.")
    ] = TrainingSplit.training,
    epochs: Annotated[int, typer.Option(min=1)] = 40,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    threshold: Annotated[float, typer.Option(min=0.01, max=1, help="The detector's, stored in the model.")] = 0.8,
    smoothing_ms: Annotated[
        int, typer.Option(min=0, max=1000, help="The detector's; longer gives fewer false alarms, and more delay.")
    ] = 200,
    quick_ms: Annotated[
        int, typer.Option(min=0, max=1000, help="The detector's shorter average, on which a sure word fires sooner.")
    ] = 0,
    pooling: Annotated[
        float,
        typer.Option(min=0, max=1, callback=finite, help="The detector's; more catches more, and more wrong words."),
    ] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Train a keyword model. After Ctrl-C, the same command goes on from the last epoch."""
    if importlib.util.find_spec("torch") is None:
        raise KwscopeError("training needs PyTorch; in the kwscope folder, run: pip install '.[train]'")
    import numpy as np

    from service.audio.dataset import list_clips, read_clips
    from service.learn.training.corpus import choose_labels, list_training_clips, load_corpus
    from service.learn.training.distilling import check_teacher
    from service.learn.training.trainer import Recipe, Trainer
    from service.models.labels import class_of
    from service.models.model import require_graph
    from service.models.saving import save_model
    from service.models.spec import DetectorSettings
    from service.output_files import check_writable

    check_writable(output, inputs=[model, teacher, config, SHIPPED_MODEL if fine_tune else None])
    if quick_ms and quick_ms >= smoothing_ms:
        raise KwscopeError(f"--quick-ms must be shorter than --smoothing-ms, which is {smoothing_ms}")
    detector = DetectorSettings(smoothing_ms=smoothing_ms, quick_ms=quick_ms, pooling=pooling).with_threshold(threshold)
    start = require_graph(open_model(model, config), "fine-tuning") if fine_tune or model else None
    if start and (architecture or clip_ms):
        raise KwscopeError("a fine-tuned model keeps its architecture and clip; leave out --arch and --clip-ms")
    front_end = start.spec.frontend if start else open_config(config or SHIPPED_CONFIG)
    rate = front_end.sample_rate
    clip_samples = start.spec.clip_samples if start else rate * (clip_ms or 1000) // 1000
    if not FrontEnd(front_end).frame_count(clip_samples):
        raise KwscopeError(f"a clip of {clip_samples} samples is shorter than one frame; raise --clip-ms")
    training_clips, validation_clips = (list_clips(dataset), []) if split == "all" else list_training_clips(dataset)
    labels = choose_labels(training_clips, [word for word in words.split(",") if word.strip()])
    if unseen := sorted({clip.word for clip in validation_clips} - {clip.word for clip in training_clips}):
        warn(f"not learnt, since no training speaker said it: {', '.join(unseen)}; add speakers, or use --split all")
    teaching = require_graph(open_model(teacher), "teaching") if teacher else None
    if teaching:
        check_teacher(teaching, front_end, clip_samples, labels)
    if talk is None:
        warn("without --talk, the model will often fire on ordinary speech, and miss words where others talk")
    corpus = load_corpus(
        dataset,
        training_clips,
        labels,
        talk,
        rate=rate,
        clip_samples=clip_samples,
        extra=[clip for folder in extra or [] for clip in list_clips(folder)],
        noise=noise or [],
        music=music or [],
    )
    validation = list(read_clips(validation_clips, rate, clip_samples, corpus.unreadable))
    for problem in corpus.unreadable:
        warn(f"left out: {problem.reason}")
    tell(f"{len(training_clips)} training and {len(validation)} validation clips; classes: {' '.join(labels)}")

    recipe = Recipe(front_end, clip_samples, epochs, seed, (architecture or Architecture.temporal).value)
    trainer = Trainer(corpus, recipe, start, teaching)
    checkpoint = output.with_name(output.name + ".checkpoint")
    if checkpoint.exists():
        trainer.resume(checkpoint)
        tell(f"going on after epoch {trainer.epochs_done}, from {checkpoint}")

    def validation_accuracy() -> float | None:
        if not validation:
            return None
        scores = trainer.model(output.name).score_clips(np.stack([audio for _, audio in validation]))
        return float(np.mean(scores.argmax(axis=1) == [class_of(clip.word, labels) for clip, _ in validation]))

    while trainer.epochs_done < epochs:
        loss = trainer.run_epoch()
        trainer.save_checkpoint(checkpoint)
        tell(f"epoch {trainer.epochs_done}/{epochs}: loss {loss:.3f}, {_accuracy_text(validation_accuracy())}")

    trained, accuracy = trainer.model(output.name), validation_accuracy()
    save_model(output, trained.data, trained.spec.with_changes(detector=detector))
    checkpoint.unlink()
    if as_json:
        print_json({"model": str(output), "labels": labels, "validation_accuracy": accuracy})
    else:
        say(f"Wrote {output}: {_accuracy_text(accuracy)}")


def _accuracy_text(accuracy: float | None) -> str:
    return "no validation clips to score" if accuracy is None else f"validation accuracy {accuracy:.1%}"
