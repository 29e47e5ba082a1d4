"""`kwscope samples record`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from frontend_dsp import KwscopeError
from service.cli.board_options import NO_BOARD, BoardOptions, with_board_options
from service.cli.options import DataOption, JsonFlag, ModelOption, finite, open_model
from service.cli.samples_options import describe, open_store
from service.cli.terminal import print_json, say, tell
from service.wording import counted

if TYPE_CHECKING:
    from service.live.recording.recorder import Recorder
    from service.live.recording.takes import Take
    from service.samples.sample import Sample

_ATTEMPTS = 4
_WAKE_SECONDS = 0.2


@with_board_options(microphone=True)
def record(
    words: Annotated[list[str] | None, typer.Argument(help="The words to prompt.", show_default="the model's")] = None,
    speaker: Annotated[str, typer.Option(help="Who speaks; it decides the split.")] = "anonymous",
    count: Annotated[int, typer.Option(min=1, max=1000, help="Clips of each word.")] = 5,
    noise: Annotated[
        float | None, typer.Option(min=2, max=600, callback=finite, help="Record so many seconds of noise.")
    ] = None,
    talk: Annotated[
        float | None, typer.Option(min=2, max=600, callback=finite, help="Or of talk with no keyword in it.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="mic[:NAME], demo, file:PATH or board.", show_default="--board, or mic")
    ] = None,
    board: BoardOptions = NO_BOARD,
    board_features: Annotated[bool, typer.Option("--board-features", help="Store the board's features too.")] = False,
    gain: Annotated[float, typer.Option(min=-40, max=40, callback=finite, help="In dB; never applied to a board.")] = 0,
    model: ModelOption = None,
    data: DataOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Prompt each word, and store a centred clip of it. Ctrl-C keeps what was stored."""
    from service.live.recording.recorder import Recorder
    from service.live.start_up import start_for_recording
    from service.live.workbench import Workbench
    from service.samples.names import path_name
    from service.samples.sample import NOISE, TALK

    spotter = open_model(model)
    listed = [word for text in words or [] for word in text.split(",") if word.strip()]
    labels = [path_name(word, "label") for word in listed or ([] if noise or talk else spotter.spec.keywords)]
    speaker, source = path_name(speaker, "speaker"), source or ("mic" if board.address is None else "board")
    if source in ("browser", "none"):
        raise KwscopeError(f"a terminal cannot record from {source}; use the Collect page of 'kwscope serve'")
    store = open_store(data, must_write=True)
    stored: list[Sample] = []
    with contextlib.closing(Workbench(spotter, store.root)) as workbench, contextlib.suppress(KeyboardInterrupt):
        recorder = Recorder(workbench, store)
        workbench.tune(gain)
        start_for_recording(workbench, source, board.choice_if_named(), board.stock_reader())
        for sample in _session(recorder, labels * count, {NOISE: noise, TALK: talk}, speaker, board_features):
            stored.append(sample)
            tell(f"    {sample.path}: {describe(sample)}")
    if as_json:
        print_json({"samples": [sample.to_json() for sample in stored]})
    else:
        flagged = counted(sum(bool(one.flags) for one in stored), "is", "are")
        say(f"Stored {counted(len(stored), 'sample')} in {store.root}; {flagged} flagged.")


def _session(
    recorder: "Recorder", prompts: list[str], long_takes: dict[str, float | None], speaker: str, board_features: bool
) -> Iterator["Sample"]:
    from service.live.recording.takes import Cut
    from service.samples.sample import NOISE

    for number, label in enumerate(prompts, 1):
        take = _record_word(recorder, f"[{number}/{len(prompts)}] Say: {label}")
        cuts = [Cut(take.to_json()["cuts"][0]["start"], label)]
        yield from recorder.keep(take.id, speaker, cuts, board_features=board_features)
    for label, seconds in long_takes.items():
        if seconds:
            take = recorder.record("long", seconds)
            advice = "Keep quiet" if label == NOISE else "Talk, with no keyword,"
            tell(f"{advice} for {take.window_seconds or seconds:g} s.")
            yield from recorder.keep(_awaited(take).id, speaker, label)


def _record_word(recorder: "Recorder", prompt: str) -> "Take":
    for _ in range(_ATTEMPTS):
        take = recorder.record("word")
        tell(prompt)
        if not _awaited(take).retry:
            return take
        tell(f"    {take.retry}")
    raise KwscopeError(
        f"{take.retry}, {_ATTEMPTS} times in a row; check the microphone with 'kwscope serve'. What was stored is kept"
    )


def _awaited(take: "Take") -> "Take":
    while not take.done.wait(_WAKE_SECONDS):  # On Windows, Ctrl-C does not end a wait.
        pass
    if take.problem:
        raise KwscopeError(take.problem)
    return take
