"""A whole adaptation, for the command and for the page: which audio it takes, and where the layer is trained."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from frontend_dsp import KwscopeError
from service.audio.dataset import Clip, Split, list_clips
from service.board import BoardChoice, open_board
from service.jobs import Progress
from service.learn.adaptation import collected
from service.learn.adaptation.adapting import Adapted, Options, adapt, judged
from service.learn.adaptation.audio_split import AudioSplit, gather
from service.learn.adaptation.kept_reports import keep_report
from service.learn.adaptation.lesson_clips import known_words, with_clips
from service.learn.adaptation.on_board import BoardTrainer
from service.learn.teaching.lesson import USUAL_BUDGET, Lesson
from service.learn.teaching.teaching import can_teach, check_lesson, teach
from service.locations import ADAPTED_MODELS
from service.models.last_layer import SplitModel
from service.models.model import Model
from service.models.saving import save_model

_MARK = "_adapted_"


@dataclass(frozen=True)
class BoardTraining:
    board: BoardChoice
    steps: int
    on_step: Callable[[list[float]], None]
    """Is given the losses so far."""


@dataclass(frozen=True)
class Request:
    data: Path
    """The data folder, whose samples and talk are used unless `dataset` is given."""
    dataset: Path | None = None
    split: Split = "all"
    new_words: Sequence[str] = ()
    noise: Sequence[Path] | None = None
    """None for the dataset's own."""
    talk: Sequence[Path] = ()
    remove: Sequence[str] = ()
    commands: bool | None = None
    budget: float | None = None
    """These three are a `Lesson`'s."""
    options: Options = field(default_factory=Options)
    on_board: BoardTraining | None = None
    """None to train on this computer."""


def run_adaptation(model: Model, request: Request, name: str, progress: Progress = lambda share, step: None) -> Adapted:
    progress(None, "Reading the samples")
    if _is_a_lesson(model, request):
        return _teach(model, request, name, progress)
    audio = _audio_for(model, request)
    progress(None, "Training the last layer")
    if request.on_board:
        return _train_on_board(model, audio, request.options, request.on_board, name)
    return adapt(model, audio, request.options, name)


def adapt_into_data_folder(progress: Progress, model: Model, request: Request) -> dict[str, Any]:
    """The page's job. It saves the result under the first free number, and returns the report."""
    stem = Path(model.name).stem.partition(_MARK)[0]
    paths = (request.data / ADAPTED_MODELS / f"{stem}{_MARK}{number}.onnx" for number in itertools.count(1))
    path = next(path for path in paths if path.name != model.name and not path.exists())
    adapted = run_adaptation(model, request, path.name, progress)
    save_model(path, adapted.model.data, adapted.model.spec)
    keep_report(path, model, adapted.report)
    return {**adapted.report, "name": path.name, "written": str(path)}


def with_boards_layer(model: Model, board: BoardChoice, name: str) -> Model:
    """`model` with the last layer that the board holds now."""
    split = SplitModel(model)
    with open_board(board, model) as connection:
        return split.with_layer(BoardTrainer(connection, split).read(), model.spec, name)


def restore_boards_layer(model: Model, board: BoardChoice) -> None:
    split = SplitModel(model)
    with open_board(board, model) as connection:
        BoardTrainer(connection, split).restore()


def _is_a_lesson(model: Model, request: Request) -> bool:
    """Whether it is for the general backbone. A layer that must keep its shape is retrained as any model's is."""
    keeps_shape = not (request.options.bias and request.options.widen)
    only_taught = bool(request.remove) or request.commands is not None or request.budget is not None
    if keeps_shape and (only_taught or model.spec.phrases):
        raise KwscopeError("--same-width and --no-bias do not go with taught phrases; leave them out")
    if request.on_board and only_taught:
        raise KwscopeError("a board's layer keeps its shape; teach on the host, and flash that")
    if only_taught and not (request.new_words or request.remove or request.commands is not None):
        raise KwscopeError("--budget is for the phrases of --add; 'kwscope calibrate' sets a model's other thresholds")
    return only_taught or (bool(request.new_words) and not keeps_shape and can_teach(model))


def _teach(model: Model, request: Request, name: str, progress: Progress) -> Adapted:
    options = request.options
    lesson = Lesson(
        dict.fromkeys(request.new_words, ()),
        request.remove,
        request.commands,
        snr_db=options.snr_db,
        budget=request.budget or USUAL_BUDGET,
        seed=options.seed,
    )
    check_lesson(model, lesson)
    clips: list[Clip] = []
    if request.new_words:
        clips, noise, talk = _material(request)
        lesson = replace(with_clips(lesson, clips), talk=talk, noise=noise)
    taught = teach(model, lesson, name, progress)
    taught.report["accuracy"][:0] = known_words(model, taught.model, clips, lesson)
    return Adapted(taught.model, SplitModel(taught.model).layer, taught.report)


def _material(request: Request) -> tuple[list[Clip], Sequence[Path], Sequence[Path]]:
    """Clips, noise and talk."""
    dataset, talk = request.dataset, request.talk
    if dataset is None:
        dataset, talk = collected.samples_in(request.data), talk or collected.talk_in(request.data)
    clips = list_clips(dataset, request.split)
    return clips, collected.noise_in(dataset) if request.noise is None else request.noise, talk


def _audio_for(model: Model, request: Request) -> AudioSplit:
    clips, noise, talk = _material(request)
    return gather(model, clips, new_words=request.new_words, noise=noise, talk=talk, seed=request.options.seed)


def _train_on_board(model: Model, audio: AudioSplit, options: Options, how: BoardTraining, name: str) -> Adapted:
    split = SplitModel(model)
    with open_board(how.board, model) as connection:
        trained = BoardTrainer(connection, split).train(audio, options.snr_db, how.steps, options.seed, how.on_step)
    adapted = judged(split, trained.layer, audio, options, name)
    adapted.report["board"] = {"losses": trained.losses, "largest_difference": trained.difference}
    return adapted
