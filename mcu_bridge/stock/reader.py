"""Bytes from unchanged firmware in; console lines, verdicts and audio out."""

import numpy as np

from frontend_dsp.log_lines import without_prefixes
from frontend_dsp.resampling import check_rate
from mcu_bridge.host.events import HeardAudio, LinkEvent, Verdict
from mcu_bridge.protocol import MAX_FILLED_GAP_MS, ConsoleLine
from mcu_bridge.protocol.console import printable
from mcu_bridge.stock.audio import DecimalSamples, PcmAligner, RateMeter, Samples, looks_like_pcm
from mcu_bridge.stock.kinds import StockFirmware
from mcu_bridge.stock.lines import LineSplitter
from mcu_bridge.stock.printed import PARSERS, could_be_chatter

DEFAULT_RATE = 16000
_PAUSE_SECONDS = 0.3
_LONG_PAUSE_SECONDS = 2.0
# Far more than the features of a window, which some builds print a number to a line.
_CONVINCING_SAMPLE_LINES = 4000
_SHOWN_SAMPLE_LINES = 12
_PCM_EVIDENCE_BYTES = 8192
_RATE_TOLERANCE = 0.015
_RATE_CERTAIN_SECONDS = 8.0
# Edge Impulse's own firmware waits to be asked. Its official host pauses between pieces, so this one does too.
_EDGE_IMPULSE_START = ((0.5, b"b\r"), (1.5, b"AT+RU"), (0.02, b"NIMPU"), (0.02, b"LSECO"), (0.02, b"NT\r"))


class StockReader:
    def __init__(self, firmware: StockFirmware | None = None, *, rate: int = DEFAULT_RATE) -> None:
        """Without `firmware`, the kind is recognised from what comes. `rate` is that of its audio, if it sends any."""
        check_rate(rate)
        self.rate = rate
        self._stated = firmware
        self._position = 0
        self._last_audio: float | None = None
        self.restart()

    def restart(self) -> None:
        """The port was opened again; the board may be another."""
        self.firmware = self._stated
        self.is_heard = False
        """Whether a result or audio has come."""
        self._parsers = {kind: parser() for kind, parser in PARSERS.items() if self._stated in (None, kind)}
        self._lines, self._decimal, self._pcm = LineSplitter(), DecimalSamples(), PcmAligner()
        self._meter = RateMeter()
        self._numbers: list[int] = []
        self._evidence = b""
        self._last_byte = 0.0
        self._interrupted = True
        self._commands = list(_EDGE_IMPULSE_START) if self._stated == StockFirmware.EDGE_IMPULSE else []
        self._last_command: float | None = None

    @property
    def rules_out_link(self) -> bool:
        """Firmware that prints results may also speak the kwscope link, unless the user has said otherwise."""
        return self.firmware is not None and (self._stated is not None or self.firmware.sends_audio)

    @property
    def measured_rate(self) -> int | None:
        return self._meter.rate

    @property
    def realignments(self) -> int:
        return self._pcm.slips

    def audio_warnings(self) -> list[str]:
        warnings, measured = [], self.measured_rate
        if measured and self._meter.seconds > _RATE_CERTAIN_SECONDS and abs(measured / self.rate - 1) > _RATE_TOLERANCE:
            warnings.append(
                f"about {measured:,} samples arrive each second, not {self.rate:,}; give the microphone's true rate "
                "with --board-rate, or raise the baud rate if the firmware is dropping samples"
            )
        if self._decimal.out_of_range > max(10, self._position // 100):
            warnings.append("many samples lie outside -32768 to 32767 and were left out; make the firmware print int16")
        return warnings

    def data_to_send(self, now: float) -> bytes:
        if self._last_command is None:
            self._last_command = now
        if not self._commands or now - self._last_command < self._commands[0][0]:
            return b""
        self._last_command = now
        return self._commands.pop(0)[1]

    def feed(self, data: bytes, now: float) -> list[LinkEvent]:
        """Call it with no bytes too: a pause ends a block of scores."""
        if not data:
            return self._flush_results() if now - self._last_byte > _PAUSE_SECONDS else []
        self._last_byte = now
        if self.firmware is None and not self._lines.is_utf16:
            self._evidence += data
        if self.firmware == StockFirmware.PCM:
            return self._audio(self._pcm.push(data), now)
        events = self._read_lines(self._lines.push(data), now)
        if len(self._evidence) >= _PCM_EVIDENCE_BYTES:
            evidence, self._evidence = self._evidence, b""
            if self.firmware is None and not self._lines.is_utf16 and looks_like_pcm(evidence):
                self.firmware = StockFirmware.PCM
                return self._audio(self._pcm.push(evidence), now)
        return events

    def flush(self) -> list[LinkEvent]:
        """No more bytes will come."""
        if self.firmware == StockFirmware.PCM:
            return self._audio(self._pcm.flush(), self._last_byte)
        return self._read_lines(self._lines.flush(), self._last_byte) + self._flush_results()

    def _read_lines(self, lines: list[str], now: float) -> list[LinkEvent]:
        events: list[LinkEvent] = []
        for line in lines:
            sample = self._decimal.parse(line) if self.firmware in (None, StockFirmware.DECIMAL) else None
            if sample is not None:
                self._numbers.append(sample)
                if len(self._numbers) >= _CONVINCING_SAMPLE_LINES:
                    self.firmware = StockFirmware.DECIMAL
                if self.firmware or len(self._numbers) > _SHOWN_SAMPLE_LINES:
                    continue
            elif self.firmware is None:
                self._numbers.clear()
            events += self._read_text(line)
        if self.firmware == StockFirmware.DECIMAL:
            events += self._audio(np.array(self._numbers, np.int16), now)
            self._numbers.clear()
        return events

    def _read_text(self, line: str) -> list[LinkEvent]:
        text = printable(line)
        is_readable = text.strip() and text.count("\ufffd") <= len(text) // 10 and "\x00" not in line.strip("\x00")
        events: list[LinkEvent] = [ConsoleLine(text)] if is_readable else []
        text = without_prefixes(text)
        for kind, parser in self._parsers.items():
            if self.firmware in (None, kind) or not could_be_chatter(text):
                events += self._recognise(kind, parser.push(text))
        return events

    def _flush_results(self) -> list[LinkEvent]:
        return [event for kind, parser in self._parsers.items() for event in self._recognise(kind, parser.flush())]

    def _recognise(self, kind: StockFirmware, verdicts: list[Verdict]) -> list[Verdict]:
        # Numbered values alone could be anything.
        if self.firmware != kind and not any(verdict.label or verdict.labels for verdict in verdicts):
            return []
        if not (self.firmware and self.firmware.sends_audio):
            self.firmware = kind
        self.is_heard |= bool(verdicts)
        return verdicts

    def _audio(self, samples: Samples, now: float) -> list[LinkEvent]:
        if not len(samples):
            return []
        if self._last_audio is not None and (self._interrupted or now - self._last_audio > _LONG_PAUSE_SECONDS):
            away = round((now - self._last_audio) * self.rate) - len(samples)
            self._position += max(away, self.rate * MAX_FILLED_GAP_MS // 1000 + 1)
            self._meter = RateMeter()
        self.is_heard = True
        self._meter.count(len(samples), now)
        audio = HeardAudio(samples, self._position, self.rate)
        self._position, self._last_audio, self._interrupted = self._position + len(samples), now, False
        return [audio]
