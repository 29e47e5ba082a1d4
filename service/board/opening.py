"""From the command line's board options to an open connection."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEndConfig
from frontend_dsp.arrays import Float32
from frontend_dsp.number_formats import after_byte_cast
from mcu_bridge import (
    BoardError,
    Connection,
    Faults,
    LinkEvent,
    PortSettings,
    StockReader,
    VirtualBoard,
    VirtualFirmware,
    VirtualNetwork,
    discover,
)
from mcu_bridge.discovery import LIKELY_BAUDS
from mcu_bridge.port import DEFAULT_BAUD, MAX_BAUD, MIN_BAUD, STDIN
from mcu_bridge.protocol import NumberFormat
from mcu_bridge.virtual.board import ADDRESS
from mcu_bridge.virtual.firmware import Judge
from mcu_bridge.virtual.vesper import DECIMATION, vesper_samples
from service.audio.files import read_audio
from service.detection.detector import Detector
from service.locations import DEMO_RECORDING
from service.models.keyword_model import KeywordModel, model_id
from service.models.last_layer import split_if_possible
from service.models.stateful import StatefulModel
from service.models.windowed import WindowedModel, require_front_end

VIRTUAL = ADDRESS
AUTO = "auto"
_LONGEST_MICROPHONE_SECONDS = 3600
_INTEGER_FORMATS = {"int8": NumberFormat.INT8, "uint8": NumberFormat.UINT8, "int16": NumberFormat.INT16}


@dataclass(frozen=True)
class BoardChoice:
    board: str
    """A serial port, a pyserial URL, `virtual`, `auto`, or `-` for standard input."""
    baud: int | str | None = None
    """A number, `auto`, or None for the usual rate."""
    dtr: bool = True
    rts: bool = True
    trace: Path | None = None
    virtual_config: FrontEndConfig | None = None
    """The virtual board's front end. By default it is the model's, in float32."""
    virtual_dtype: str | None = None
    virtual_microphone: Path | None = None
    virtual_faults: float = 0.0
    virtual_vesper: bool = False
    virtual_decides: bool = False


@contextlib.contextmanager
def open_board(
    choice: BoardChoice, model: KeywordModel, *, on_event: Callable[[LinkEvent], None] | None = None
) -> Iterator[Connection]:
    """A connection whose board has said hello. Raises a `BoardError` that says why not."""
    if choice.board == STDIN:
        raise BoardError("--board - only reads a printed log, and this needs a board that answers; name its port")
    with connect(choice, model, on_event=on_event) as connection:
        connection.wait_for_hello()
        yield connection


def connect(
    choice: BoardChoice,
    model: KeywordModel,
    *,
    stock: StockReader | None = None,
    on_event: Callable[[LinkEvent], None] | None = None,
) -> Connection:
    """Open the port without waiting for the board. A virtual board runs `model`."""
    baud = stated_baud(choice.baud)
    usual_baud = stock.firmware.usual_baud if stock and stock.firmware else DEFAULT_BAUD
    settings = PortSettings(choice.board, baud or usual_baud, choice.dtr, choice.rts)
    if not choice.board.strip():
        raise BoardError("--board is empty; give a serial port, a pyserial URL, virtual, auto, or - for a piped log")
    if choice.board == VIRTUAL:
        settings = virtual_board(choice, model).port_settings()
    elif choice.board == AUTO:
        settings = discover(settings, bauds=[baud] if baud else LIKELY_BAUDS)
    elif choice.baud is not None and baud is None and choice.board != STDIN:
        settings = discover(settings, addresses=[choice.board])
    return Connection(settings, trace=choice.trace, stock=stock, on_event=on_event)


def virtual_board(choice: BoardChoice, model: KeywordModel) -> VirtualBoard:
    model = require_front_end(model, "the virtual board")
    spec = model.spec
    config = choice.virtual_config or spec.frontend.replace(dtype="float32", byte_cast="none")
    if choice.virtual_dtype:
        config = config.replace(dtype=choice.virtual_dtype)
    if config.byte_cast != "none" and config.n_dct:  # ODDA drops the other coefficients as it makes its bytes.
        config = config.replace(n_mfcc=min(config.n_mfcc, spec.frontend.n_mfcc))
    scale = config.sample_rate / model.sample_rate
    firmware = VirtualFirmware(
        config,
        _network(model, config, decides=choice.virtual_decides),
        clip_samples=round(spec.clip_samples * scale),
        hop_frames=max(1, round(spec.hop_samples * scale) // config.frame_step),
    )
    recording = choice.virtual_microphone or DEMO_RECORDING
    rate = config.sample_rate * (DECIMATION if choice.virtual_vesper else 1)
    sound = read_audio(recording, rate, first_seconds=_LONGEST_MICROPHONE_SECONDS)
    return VirtualBoard(
        firmware,
        microphone=vesper_samples(sound) if choice.virtual_vesper else sound,
        baud=stated_baud(choice.baud) or DEFAULT_BAUD,
        faults=Faults(choice.virtual_faults),
    )


def _network(model: WindowedModel, config: FrontEndConfig, *, decides: bool) -> VirtualNetwork:
    shape = (model.spec.frames, model.spec.frontend.n_features)

    def to_input(features: Float32) -> NDArray[Any]:
        # As firmware with another config would: the first frames and coefficients, and zeros where it has too few.
        kept = after_byte_cast(config, features[: shape[0], : shape[1]])
        if kept.shape != shape:
            kept = np.pad(kept, [(0, wanted - size) for wanted, size in zip(shape, kept.shape, strict=True)])
        return model.tensor(np.nan_to_num(kept)[None])

    def as_tensor(numbers: NDArray[Any]) -> NDArray[Any]:
        return numbers.astype(model.network.input_dtype).reshape(1, *model.example_shape)

    def infer(numbers: NDArray[Any]) -> Float32:
        return model.probabilities(model.outputs(as_tensor(numbers)))[0]

    split = split_if_possible(model)

    return VirtualNetwork(
        labels=model.spec.labels,
        to_input=to_input,
        infer=infer,
        start_stream=partial(_stream_of, model) if isinstance(model, StatefulModel) else None,
        start_detector=partial(_detector_of, model, config.sample_rate) if decides else None,
        embed=(lambda numbers: split.embed_tensor(as_tensor(numbers))[0]) if split else None,
        last_layer=split.layer.stacked if split and split.layer.activation == "softmax" else None,
        input_size=math.prod(shape),
        input_format=_INTEGER_FORMATS.get(model.network.input_dtype.name, NumberFormat.FLOAT32),
        name=model.name,
        model_id=model_id(model),
    )


def _stream_of(model: StatefulModel, hop_frames: int) -> Callable[[NDArray[Any]], Float32]:
    """The network takes only the frames that each window adds."""
    run, step = model.network.stepped.start(), model.spec.step_frames
    added = max(step, hop_frames - hop_frames % step)
    return lambda numbers: model.next_scores(run, numbers.reshape(model.example_shape)[-added:])[-1]


def _detector_of(model: KeywordModel, rate: int) -> Judge:
    labels = model.spec.labels
    detector = Detector(labels, model.spec.detector, rate)
    return lambda scores, end: [(labels.index(one.label), one.score) for one in detector.push(scores[None], [end])[1]]


def stated_baud(baud: int | str | None) -> int | None:
    if baud is None or str(baud).strip().lower() == AUTO:
        return None
    with contextlib.suppress(ValueError):
        if MIN_BAUD <= (number := int(str(baud).replace(",", ""))) <= MAX_BAUD:
            return number
    raise BoardError(f'"{str(baud)[:40]}" is not a baud rate; give a number such as 921600, or auto')
