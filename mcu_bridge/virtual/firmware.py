"""The board's end of the protocol in Python, with no I/O: bytes and microphone samples in, bytes out."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp import FrontEndConfig, WindowStream, board_front_end
from frontend_dsp.arrays import Float32, as_samples, fit_length
from frontend_dsp.config.settings import KEYS
from mcu_bridge import protocol
from mcu_bridge.protocol import (
    MAX_AUDIO_MS,
    MAX_FILLED_GAP_MS,
    MAX_PAYLOAD,
    NO_JOB,
    POSITION_MODULUS,
    Audio,
    ErrorCode,
    Mode,
    NumberFormat,
    Output,
    Start,
    Tensor,
    Values,
)
from mcu_bridge.virtual.learning import Learner

_CLOCK_HZ = 1_000_000
_RECORD_SECONDS = 10
_PIECE_BYTES = 1024
_STAGES = Output.SPECTRUM | Output.MEL | Output.LOG_MEL
_OF_WINDOWS = Output.SCORES | Output.FEATURES | Output.DETECTIONS
_OFFERED = {
    Mode.LISTEN: Output.AUDIO | _OF_WINDOWS,
    Mode.FEED: _OF_WINDOWS,
    Mode.RECORD: Output.AUDIO,
    Mode.CLIP: Output.SCORES | Output.FEATURES | Output.INPUT | Output.EMBEDDING | _STAGES,
    Mode.TENSOR: Output.SCORES | Output.EMBEDDING,
}
_IDLE = Start(NO_JOB, Mode(0))

Judge = Callable[[Float32, int], Iterable[tuple[int, float]]]
"""From a window's probabilities and the position of its end to the index and score of each label that fires."""


@dataclass(frozen=True, kw_only=True)
class VirtualNetwork:
    labels: tuple[str, ...]
    to_input: Callable[[Float32], NDArray[Any]]
    """From a window's features [frames, coefficients] to `input_size` numbers."""
    infer: Callable[[NDArray[Any]], Float32]
    """From those numbers to a probability for each label."""
    start_stream: Callable[[int], Callable[[NDArray[Any]], Float32]] | None = None
    """For a network with state: given the frames in a hop, an `infer` with a fresh state, for consecutive windows."""
    start_detector: Callable[[], Judge] | None = None
    """For a board that decides: a fresh detector, for consecutive windows."""
    input_size: int
    embed: Callable[[NDArray[Any]], Float32] | None = None
    """From the input's numbers to what the last linear layer reads."""
    last_layer: Float32 | None = None
    """With `embed`, the weights of a `Learner`."""
    input_format: NumberFormat = NumberFormat.FLOAT32
    name: str = ""
    model_id: str = ""


class VirtualFirmware:
    """Computes in `config.dtype`. Its cycle counts are microseconds of this computer's time."""

    def __init__(
        self,
        config: FrontEndConfig,
        network: VirtualNetwork | None = None,
        *,
        clip_samples: int,
        hop_frames: int = 1,
        receive_buffer: int = 4096,
    ) -> None:
        self._front_end = board_front_end(config)
        self._network = network
        WindowStream(self._front_end, clip_samples=clip_samples)  # It refuses a clip too short for a frame.
        self.hello = protocol.Hello(
            virtual=True,
            modes=Mode.LISTEN | Mode.FEED | Mode.RECORD | Mode.CLIP,
            outputs=Output.AUDIO | Output.FEATURES | _STAGES,
            receive_buffer=receive_buffer,
            max_payload=min(_PIECE_BYTES, receive_buffer // 2),
            sample_rate=config.sample_rate,
            clip_samples=clip_samples,
            hop_samples=hop_frames * config.frame_step,
            record_samples=_RECORD_SECONDS * config.sample_rate,
            clock_hz=_CLOCK_HZ,
            name="Virtual board",
            firmware=f"kwscope's simulation, {config.dtype}",
            front_end={name: getattr(config, name) for name in config.stated_keys if KEYS[name].kind != "matrix"},
        )
        if network:
            embedding = Output.EMBEDDING if network.embed else Output(0)
            detections = Output.DETECTIONS if network.start_detector else Output(0)
            self.hello = dataclasses.replace(
                self.hello,
                modes=self.hello.modes | Mode.TENSOR,
                outputs=self.hello.outputs | Output.SCORES | Output.INPUT | embedding | detections,
                input_format=network.input_format,
                input_size=network.input_size,
                model_name=network.name,
                model_id=network.model_id,
                labels=network.labels,
            )
        self.frame_samples = config.sample_rate * MAX_AUDIO_MS // 1000
        self.boot()

    def boot(self) -> None:
        self._encoder, self._decoder = protocol.Encoder(), protocol.Decoder()
        self._output = bytearray(b"Virtual board: a simulation, not a device\r\n")
        self._damaged_frames = 0
        self._scored: NDArray[Any] | None = None
        network = self._network
        self._learner = Learner(network.last_layer) if network and network.last_layer is not None else None
        self._begin(_IDLE)
        self._send(dataclasses.replace(self.hello, booted=True))

    def take_output(self) -> bytes:
        output, self._output = self._output, bytearray()
        return bytes(output)

    @property
    def microphone_is_on(self) -> bool:
        return self._job.mode == Mode.LISTEN or (self._job.mode == Mode.RECORD and not self._has_all)

    def receive(self, data: bytes) -> None:
        for event in self._decoder.feed(data):
            if isinstance(event, protocol.Frame):
                self._on_frame(event)
            elif isinstance(event, protocol.Damage):
                self._damaged_frames += 1

    def hear(self, samples: NDArray[np.int16], *, lost_before: int = 0) -> None:
        """At most `frame_samples` from the microphone."""
        if self._job.mode == Mode.LISTEN:
            position = self._position + lost_before
            origin = position if self._is_long(lost_before) else self._origin or 0
            if self._job.outputs & Output.AUDIO:
                self._send_audio(samples, position, origin)
            self._score_windows(self._continue_stream(samples, position, origin))
        elif self.microphone_is_on and lost_before:
            self._fail(ErrorCode.FAILED, "the microphone lost samples")
        elif self.microphone_is_on and self._store(samples[: self._job.length - self._position]):
            self._send_recording(0, self._job.length)

    @property
    def _has_all(self) -> bool:
        return self._position == self._job.length > 0

    def _begin(self, job: Start) -> None:
        self._job, self._position = job, 0
        self._origin: int | None = None
        self._pieces: list[NDArray[Any]] = []
        self._windows: WindowStream | None = None
        self._infer_next: Callable[[NDArray[Any]], Float32] | None = None
        self._judge: Judge | None = None

    def _send(self, message: protocol.Message) -> None:
        self._output += self._encoder.encode(message)

    def _fail(self, code: ErrorCode, text: str) -> None:
        self._send(protocol.Error(self._job.job, code, text))
        self._begin(_IDLE)

    def _on_frame(self, frame: protocol.Frame) -> None:
        message, streamed, finished = frame.message, None, False
        is_ours = isinstance(message, Audio | Tensor | protocol.Repeat) and message.job == self._job.job
        mode = self._job.mode if is_ours else None
        if isinstance(message, Start):
            self._start(message)
        elif isinstance(message, protocol.Stop):
            self._begin(_IDLE)
        elif isinstance(message, Audio) and mode == Mode.FEED:
            position = protocol.unwrap_position(message.position, self._position)
            origin = position - (message.position - message.origin) % POSITION_MODULUS
            streamed = self._continue_stream(message.samples, position, origin)
        elif isinstance(message, Audio) and mode == Mode.CLIP:
            finished = message.position == self._position and self._store(message.samples)
        elif isinstance(message, Tensor) and mode == Mode.TENSOR:
            if (message.kind, message.values.format) != (Output.INPUT, self.hello.input_format):
                self._fail(ErrorCode.BAD_REQUEST, "wrong tensor kind or format")
            else:
                finished = message.offset == self._position and self._store(message.values.raw)
        self._send(protocol.Credit(frame.sequence, self._job.job, self._position % POSITION_MODULUS))

        if streamed is not None:
            self._score_windows(streamed)
        elif isinstance(message, protocol.HelloRequest):
            self._send(self.hello)
        elif isinstance(message, protocol.Ping):
            self._send(protocol.Pong(message.token, self._damaged_frames, message.expected_reply[: MAX_PAYLOAD - 10]))
        elif isinstance(message, protocol.Learn | protocol.ReadWeights | protocol.WriteWeights) and self._learner:
            if self._scored is not None and self._network and self._network.embed:
                self._learner.score(self._network.embed(self._scored))
            self._send(self._learner.answer(message))
        elif isinstance(message, protocol.Repeat) and mode == Mode.RECORD and self._has_all:
            self._send_recording(message.position, message.length)
        elif finished or (isinstance(message, protocol.Repeat) and is_ours and self._has_all):
            self._send_results()

    def _start(self, start: Start) -> None:
        self._begin(start)
        hello, hop = self.hello, start.hop_samples or self.hello.hop_samples
        lengths = {
            Mode.RECORD: range(1, hello.record_samples + 1),
            Mode.CLIP: range(1, hello.clip_samples + 1),
            Mode.TENSOR: range(hello.input_size, hello.input_size + 1),
        }.get(start.mode, range(1))
        if start.mode not in _OFFERED or start.mode not in hello.modes:
            self._fail(ErrorCode.UNSUPPORTED, "no such mode")
        elif start.outputs not in _OFFERED[start.mode] & hello.outputs:
            self._fail(ErrorCode.UNSUPPORTED, "no such output in this mode")
        elif start.job == NO_JOB or start.length not in lengths or hop % hello.hop_samples:
            self._fail(ErrorCode.BAD_REQUEST, "wrong job number, length or hop")
        elif not start.length and start.outputs & _OF_WINDOWS:
            hop_frames = hop // self._front_end.config.frame_step
            self._windows = WindowStream(self._front_end, clip_samples=hello.clip_samples, hop_frames=hop_frames)

    def _store(self, piece: NDArray[Any]) -> bool:
        """Returns whether the piece completes the job's data."""
        if self._position + len(piece) > self._job.length:
            self._fail(ErrorCode.BAD_REQUEST, "more data than announced")
            return False
        self._pieces.append(piece)
        self._position += len(piece)
        return len(piece) > 0 and self._has_all

    def _is_long(self, gap: int) -> bool:
        return gap > self.hello.sample_rate * MAX_FILLED_GAP_MS // 1000

    def _continue_stream(self, samples: NDArray[np.int16], position: int, origin: int) -> NDArray[np.int16]:
        """The samples that the windows take next, with silence for a gap."""
        gap = position - self._position
        if self._origin is None or (origin - self._origin) % POSITION_MODULUS or self._is_long(gap):
            gap = (position - origin) % self._windows.hop_samples if self._windows else 0
            self._origin, self._position, self._windows_start = origin, position - gap, position - gap
            if self._windows:
                self._windows.reset()
                if self._network and self._network.start_stream:
                    hop_frames = self._windows.hop_samples // self._front_end.config.frame_step
                    self._infer_next = self._network.start_stream(hop_frames)
                if self._network and self._network.start_detector and self._job.outputs & Output.DETECTIONS:
                    self._judge = self._network.start_detector()
        joined = np.concatenate([np.zeros(max(0, gap), np.int16), samples[max(0, -gap) :]])
        self._position += len(joined)
        return joined

    def _score_windows(self, samples: NDArray[np.int16]) -> None:
        if not self._windows:
            return
        started = time.perf_counter()
        windows = self._windows.push(samples)
        cycles = _cycles_since(started) // max(1, len(windows.ends))
        new_rows = self._windows.hop_samples // self._front_end.config.frame_step
        for features, end in zip(windows.features, windows.ends, strict=True):
            position = self._windows_start + end
            self._send_tensor(Output.FEATURES, features, position % POSITION_MODULUS, max(0, len(features) - new_rows))
            if self._network and self._job.outputs & (Output.SCORES | Output.DETECTIONS):
                self._run_network(self._network, self._network.to_input(features), position, cycles)

    def _send_results(self) -> None:
        data, length, network, cycles = np.concatenate(self._pieces), self._job.length, self._network, 0
        if self._job.mode == Mode.CLIP:
            started = time.perf_counter()
            stages = self._front_end.stages(fit_length(as_samples(data), self.hello.clip_samples))
            cycles = _cycles_since(started)
            self._send_tensor(Output.SPECTRUM, stages.spectrum, length)
            self._send_tensor(Output.MEL, stages.mel, length)
            self._send_tensor(Output.LOG_MEL, stages.log_mel, length)
            self._send_tensor(Output.FEATURES, stages.features, length)
            if network:
                data = network.to_input(stages.features)
                self._send_tensor(Output.INPUT, np.atleast_2d(data.squeeze()), length)
        if network and network.embed and self._job.outputs & Output.EMBEDDING:
            self._send_tensor(Output.EMBEDDING, network.embed(data)[None], length)
        if network and self._job.outputs & Output.SCORES:
            self._run_network(network, data, length, cycles)
        self._send(protocol.Done(self._job.job))

    def _run_network(self, network: VirtualNetwork, tensor: NDArray[Any], end: int, feature_cycles: int) -> None:
        started = time.perf_counter()
        self._scored = tensor
        if self._learner and self._learner.revision and network.embed:
            scores = Values.of(self._learner.score(network.embed(tensor)))
        else:
            scores = Values.of((self._infer_next or network.infer)(tensor))
        job, position, cycles = self._job.job, end % POSITION_MODULUS, _cycles_since(started)
        for label, score in self._judge(scores.real, end) if self._judge else ():
            self._send(protocol.Detection(job, position, label, score))
        if self._job.outputs & Output.SCORES:
            self._send(protocol.Scores(job, position, scores, False, feature_cycles, cycles))

    def _send_tensor(self, kind: Output, values: NDArray[Any], position: int, first_row: int = 0) -> None:
        if self._job.outputs & kind:
            rows, columns = len(values), values[0].size
            numbers = Values.of(
                values[first_row:], self.hello.input_format if kind == Output.INPUT else NumberFormat.FLOAT32
            )
            whole = Tensor(self._job.job, kind, position, rows, columns, first_row * columns, numbers)
            for piece in protocol.tensor_pieces(whole, _PIECE_BYTES):
                self._send(piece)

    def _send_audio(self, samples: NDArray[np.int16], position: int, origin: int) -> None:
        job, size = self._job.job, self.frame_samples
        for piece in protocol.audio_pieces(job, samples, piece_samples=size, position=position, origin=origin):
            self._send(piece)

    def _send_recording(self, position: int, length: int) -> None:
        if position + length > self._job.length:
            self._fail(ErrorCode.BAD_REQUEST, "outside the recording")
            return
        self._send_audio(np.concatenate(self._pieces)[position : position + length], position, 0)
        self._send(protocol.Done(self._job.job))


def _cycles_since(started: float) -> int:
    return min(max(1, round((time.perf_counter() - started) * _CLOCK_HZ)), POSITION_MODULUS - 1)
