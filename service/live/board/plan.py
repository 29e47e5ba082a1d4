"""Who listens and who decides, given what the user wants and what the board and its link can do."""

import dataclasses
from dataclasses import dataclass
from typing import Literal

from mcu_bridge import Hello, LinkTooSlow, Mode, Output, StockFirmware
from mcu_bridge.budget import check_stream
from service.models.spec import ListeningSpec

EngineChoice = Literal["host", "board", "both"]

_AUDIO_AND_SCORES = Output.AUDIO | Output.SCORES
# For each engine, the outputs that would serve it, best first.
_LISTENING: dict[EngineChoice, tuple[Output, ...]] = {
    "host": (Output.AUDIO,),
    "board": (_AUDIO_AND_SCORES, Output.SCORES | Output.FEATURES, Output.SCORES),
    "both": (_AUDIO_AND_SCORES,),
}


@dataclass(frozen=True)
class Plan:
    engine: EngineChoice
    mode: Mode | None = None
    """The stream to run on the board, if any."""
    outputs: Output = dataclasses.field(default=Output(0))
    hop_samples: int = 0
    notice: str = ""
    """Why it is not what was wanted."""

    @property
    def board_decides(self) -> bool:
        """Whether the board's detections come from its own detector."""
        return Output.DETECTIONS in self.outputs


def plan_link(hello: Hello, baud: int, spec: ListeningSpec, wanted: EngineChoice | None, board_is_source: bool) -> Plan:
    """By default the host hears the board's microphone, and both hear any other source."""
    hop, remainder = divmod(spec.hop_samples * hello.sample_rate, spec.sample_rate)
    if remainder or not hello.hop_samples or hop % hello.hop_samples:
        hop = 0
    if board_is_source:
        return _with_detections(_plan_listening(hello, baud, wanted or "host", hop), hello)
    if wanted == "host":
        return Plan("host")
    if obstacle := _obstacle(hello, baud, Mode.FEED, Output.SCORES, hop):
        return Plan("host", notice=f"{obstacle}. The host's model runs instead")
    return _with_detections(Plan(wanted or "both", Mode.FEED, Output.SCORES, hop), hello)


def with_features(plan: Plan, hello: Hello, baud: int) -> Plan:
    """While both engines run, also the board's features, for live parity, if the link has room for them."""
    outputs = plan.outputs | Output.FEATURES
    if plan.engine != "both" or not plan.mode or _obstacle(hello, baud, plan.mode, outputs, plan.hop_samples):
        return plan
    return dataclasses.replace(plan, outputs=outputs)


def plan_stock(firmware: StockFirmware, wanted: EngineChoice | None, board_is_source: bool) -> Plan:
    if firmware.sends_audio:
        notice = "this firmware sends audio and no results, so the host's model runs"
        return Plan("host", notice=notice if wanted in ("board", "both") else "")
    if not board_is_source:
        return Plan(wanted or "both")
    notice = "this firmware prints its results and sends no audio, so only its own model runs"
    return Plan("board", notice=notice if wanted in ("host", "both") else "")


def _with_detections(plan: Plan, hello: Hello) -> Plan:
    """They take next to no room on the link."""
    if Output.SCORES not in plan.outputs:
        return plan
    return dataclasses.replace(plan, outputs=plan.outputs | (hello.outputs & Output.DETECTIONS))


def _plan_listening(hello: Hello, baud: int, wanted: EngineChoice, hop: int) -> Plan:
    notice = ""
    engines: tuple[EngineChoice, ...] = (wanted, "host", "board")
    for engine in engines:
        for outputs in _LISTENING[engine]:
            obstacle = _obstacle(hello, baud, Mode.LISTEN, outputs, hop)
            if not obstacle:
                instead = "The host's model runs" if engine == "host" else "The board runs on its own"
                return Plan(engine, Mode.LISTEN, outputs, hop, notice and f"{notice}. {instead} instead")
        notice = notice or obstacle
    return Plan(wanted, notice=notice)


def _obstacle(hello: Hello, baud: int, mode: Mode, outputs: Output, hop: int) -> str:
    if mode not in hello.modes:
        if not hello.has_audio:
            return "the board's firmware has no audio, live or in clips; test its network with 'kwscope validate'"
        if mode == Mode.LISTEN:
            return "the board has no live microphone; choose another source, such as demo, to send it audio"
        return "the board's firmware takes no live audio from the host"
    if missing := outputs & ~hello.outputs:
        return f"the board's firmware sends no {' or '.join(str(output.name).lower() for output in missing)}"
    try:
        check_stream(hello, baud, mode, outputs, hop)
    except LinkTooSlow as error:
        return str(error)
    return ""
