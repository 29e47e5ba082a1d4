"""The checks of `kwscope doctor`. A warning leaves some other way to run; a failure does not."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from frontend_dsp import KwscopeError, load_config
from mcu_bridge import PortDenied, list_ports
from mcu_bridge.port import check_access
from service.audio.files import AudioFile
from service.convert.importing.agreement import confirm
from service.detection.listener import detect
from service.live.meter import Meter
from service.locations import DEMO_RECORDING, SHIPPED_MODEL
from service.models.formats import open_model_file
from service.models.keyword_model import KeywordModel
from service.output_files import check_writable
from service.server.hosting import bind
from service.sources.microphone import Microphone
from service.sources.source import Block, SourceState

_LISTEN_SECONDS = 2.5
_PATIENCE_SECONDS = 7
# How calibrate, adapt and quantize begin their record of what they did. Any other note in a model is a caution.
_RECORDS = ("thresholds calibrated for ", "last layer adapted from ", "quantised to int8 from ")


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    message: str


class _Recorder:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.is_full = threading.Event()

    def put(self, block: Block) -> bool:
        if not self.is_full.is_set():
            self.blocks.append(block)
        if block.position >= _LISTEN_SECONDS * block.rate:
            self.is_full.set()
        return True

    def end(self) -> None:
        self.is_full.set()

    def report(self, state: SourceState, message: str = "") -> None:
        """The blocks themselves show how the microphone is doing."""


def check_microphone(name: str | None) -> Finding:
    recorder = _Recorder()
    try:
        microphone = Microphone(name)
        microphone.start(recorder)
    except KwscopeError as error:
        return Finding("microphone", "failed" if name else "warning", str(error))
    recorder.is_full.wait(_PATIENCE_SECONDS)
    microphone.stop()
    meter = Meter(is_microphone=True)
    readings = [reading for block in recorder.blocks if (reading := meter.push(block, 1.0))]
    if not readings:
        return Finding("microphone", "warning", f'"{microphone.name}" opens but sends no audio; plug it in again')
    if warnings := readings[-1]["warnings"]:
        return Finding("microphone", "warning", f'"{microphone.name}": ' + " ".join(one["message"] for one in warnings))
    peak = max(reading["peak_db"] for reading in readings)
    return Finding("microphone", "ok", f'"{microphone.name}" at {readings[-1]["rate"]} Hz, peak {peak:.0f} dBFS')


def check_serial_ports() -> Iterator[Finding]:
    """Ports are not opened, since that resets some boards."""
    ports = [port for port in list_ports() if port.usb_id]
    if not ports:
        yield Finding("serial ports", "ok", "no USB serial port; --board virtual needs none")
    for port in ports:
        try:
            check_access(port.address)
        except PortDenied as error:
            yield Finding("serial ports", "warning", str(error))
        else:
            yield Finding("serial ports", "ok", f"{port.address} ({port.description})")


def check_network_port(port: int) -> Finding:
    try:
        bind("127.0.0.1", port).close()
    except KwscopeError as error:
        return Finding("dashboard port", "warning", str(error))
    return Finding("dashboard port", "ok", f"{port} is free")


def check_data_folder(folder: Path) -> Finding:
    try:
        check_writable(folder / "samples" / "sample.wav")
    except KwscopeError as error:
        return Finding("data folder", "warning", f"{error} with --data")
    return Finding("data folder", "ok", str(folder))


def check_model_and_config(model_path: Path | None, config_path: Path, *, must_agree: bool) -> Iterator[Finding]:
    model = None
    try:
        model = open_model_file(model_path or SHIPPED_MODEL)
        model.score_clips(np.zeros((1, model.spec.clip_samples), np.float32))
        yield Finding("model", "ok", f"{model.name}: {model.spec.frontend_summary}")
        for note in model.spec.notes:
            yield Finding("model", "ok" if note.startswith(_RECORDS) else "warning", note)
        if model_path is None:
            yield _check_demo(model)
    except KwscopeError as error:
        yield Finding("model", "failed", str(error))
    try:
        config = load_config(config_path)
        if model and must_agree:
            confirm(model, config, None)
        yield Finding("config", "ok", f"{config_path.name}: {config.summary()}")
        yield from (Finding("config", "warning", warning) for warning in config.warnings)
    except KwscopeError as error:
        yield Finding("config", "failed", str(error))


def _check_demo(model: KeywordModel) -> Finding:
    with AudioFile(DEMO_RECORDING) as file:
        heard = {detection.label for detection in detect(model, file.blocks(), file.rate)}
    if missed := [word for word in model.spec.keywords if word not in heard]:
        return Finding(
            "self-test", "failed", f"the demo recording does not fire {', '.join(missed)}; reinstall kwscope"
        )
    return Finding("self-test", "ok", f"the demo recording fires all {len(heard)} keywords")
