"""A whole run against each kind of target."""

import dataclasses
import logging
from pathlib import Path

import numpy as np

from mcu_bridge import BoardError, ConsoleLine, LinkEvent, PortSettings, StateChange
from mcu_bridge.benchmark_firmware import Dialogue, MlperfDevice, ModusToolboxDevice
from mcu_bridge.port import MAX_BAUD, STDIN
from service.board import BoardChoice, open_board
from service.board.opening import AUTO, VIRTUAL, stated_baud
from service.measure.validation.causes import board_causes, label_order_causes
from service.measure.validation.comparison import Comparison, host_side
from service.measure.validation.examples import Examples
from service.measure.validation.link_board import LinkBoard
from service.measure.validation.records import DeviceLog
from service.measure.validation.second_model import ask_model
from service.measure.validation.target import Answers, Sent, TargetOptions
from service.measure.validation.vendor_boards import ask_mlperf, ask_modus_toolbox
from service.measure.validation.verdict import Limits, Verdict
from service.models.windowed import WindowedModel

logger = logging.getLogger(__name__)

_VENDORS = {
    "mlperf": (ask_mlperf, MlperfDevice.USUAL_BAUD),
    "modustoolbox": (ask_modus_toolbox, ModusToolboxDevice.USUAL_BAUD),
}


@dataclasses.dataclass(frozen=True)
class Validation:
    model: WindowedModel
    examples: Examples
    options: TargetOptions = dataclasses.field(default_factory=TargetOptions)
    limits: Limits = dataclasses.field(default_factory=Limits)
    log: DeviceLog = dataclasses.field(default_factory=DeviceLog)

    def against_model(self, path: Path) -> Verdict:
        return self._judge(ask_model(path, self.examples, self.model, self.options))

    def on_link(self, choice: BoardChoice, send: Sent | None = None) -> Verdict:
        if choice.board == VIRTUAL and choice.baud is None:
            choice = dataclasses.replace(choice, baud=MAX_BAUD)  # Nothing here is live, so why wait for a UART?
        with open_board(choice, self.model, on_event=self._note) as connection:
            board = LinkBoard(connection, self.model, self.options)
            verdict = self._judge(board.ask(self.examples, send))
            causes = verdict.causes or board_causes(
                board,
                self.model,
                self.examples,
                verdict.comparison,
                heard_audio=verdict.answers.sent == "audio",
                passed=verdict.passed,
            )
        return dataclasses.replace(verdict, causes=causes)

    def on_vendor_firmware(self, choice: BoardChoice, protocol: str, input_type: str | None = None) -> Verdict:
        if choice.board in (VIRTUAL, AUTO, STDIN) or (choice.baud is not None and not stated_baud(choice.baud)):
            raise BoardError(f"--protocol {protocol} needs the name of a port, and a number for --baud")
        ask, usual_baud = _VENDORS[protocol]
        is_quantised = self.options.states_input and self.model.network.input_dtype.kind == "f"
        dtype = np.dtype(input_type or ("int8" if is_quantised else self.model.network.input_dtype))
        settings = PortSettings(choice.board, stated_baud(choice.baud) or usual_baud, choice.dtr, choice.rts)
        with Dialogue(settings, trace=choice.trace, on_line=self.log.add) as dialogue:
            return self._judge(ask(dialogue, self.examples, self.model, self.options, dtype))

    def _judge(self, answers: Answers) -> Verdict:
        logger.info("the target has answered, on inputs sent as %s; running the host's model", answers.sent)
        comparison = Comparison(host_side(self.model, self.examples), answers)
        verdict = Verdict(self.model.name, self.examples, answers, comparison, self.limits)
        return verdict if verdict.passed else dataclasses.replace(verdict, causes=label_order_causes(comparison))

    def _note(self, event: LinkEvent) -> None:
        if isinstance(event, ConsoleLine):
            self.log.add(event.text)
            logger.info("the board prints: %s", event.text)
        elif isinstance(event, StateChange):
            self.log.add(f"[kwscope: {event.state}] {event.message}".rstrip())
