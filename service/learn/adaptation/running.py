"""A whole adaptation, for the command and for the page: which audio it takes, and where the layer is trained."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from service.audio.dataset import Split, list_clips
from service.board import BoardChoice, open_board
from service.jobs import Progress
from service.learn.adaptation import collected
from service.learn.adaptation.adapting import Adapted, Options, adapt, judged
from service.learn.adaptation.audio_split import AudioSplit, gather
from service.learn.adaptation.kept_reports import keep_report
from service.learn.adaptation.on_board import BoardTrainer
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
    options: Options = field(default_factory=Options)
    on_board: BoardTraining | None = None
    """None to train on this computer."""


def run_adaptation(model: Model, request: Request, name: str, progress: Progress = lambda share, step: None) -> Adapted:
    progress(None, "Reading the samples")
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


def _audio_for(model: Model, request: Request) -> AudioSplit:
    dataset, talk = request.dataset, request.talk
    if dataset is None:
        dataset, talk = collected.samples_in(request.data), talk or collected.talk_in(request.data)
    clips = list_clips(dataset, request.split)
    noise = collected.noise_in(dataset) if request.noise is None else request.noise
    return gather(model, clips, new_words=request.new_words, noise=noise, talk=talk, seed=request.options.seed)


def _train_on_board(model: Model, audio: AudioSplit, options: Options, how: BoardTraining, name: str) -> Adapted:
    split = SplitModel(model)
    with open_board(how.board, model) as connection:
        trained = BoardTrainer(connection, split).train(audio, options.snr_db, how.steps, options.seed, how.on_step)
    adapted = judged(split, trained.layer, audio, options, name)
    adapted.report["board"] = {"losses": trained.losses, "largest_difference": trained.difference}
    return adapted
