"""What is known of the board at the other end of a connection, from its hello or from what it prints."""

from mcu_bridge import Connection, Hello, StateChange, StockFirmware, StockReader, Verdict
from mcu_bridge.port import STDIN
from service.board.differences import differences
from service.board.opening import VIRTUAL
from service.live.board.classes import BoardClasses
from service.live.board.plan import EngineChoice, Plan, plan_link, plan_stock
from service.live.board.printed_adaptation import Adaptation, after_line
from service.live.board.status import BoardStatus
from service.models.keyword_model import KeywordModel
from service.models.labels import is_keyword


class BoardDescription:
    def __init__(self, connection: Connection, stock: StockReader) -> None:
        self.hello: Hello | None = None
        """The last one, which outlasts an unplug."""
        self._connection = connection
        self._stock = stock
        self._printed_labels: tuple[str, ...] = ()
        self._adaptation: Adaptation | None = None
        self._handled_state = StateChange("connecting")

    @property
    def firmware(self) -> StockFirmware | None:
        return self._stock.firmware

    @property
    def is_pipe(self) -> bool:
        return self._connection.settings.address == STDIN

    @property
    def name(self) -> str:
        firmware = self.firmware
        fallback = "Piped log" if self.is_pipe else self._connection.settings.address
        return (self.hello.name if self.hello else firmware.description if firmware else "") or fallback

    @property
    def state(self) -> StateChange:
        """The link's. A log has ended only once that is noted, so that its last results come first."""
        state = self._connection.state
        return self._handled_state if state.state == "ended" else state

    def note_state(self, state: StateChange) -> None:
        self._handled_state = state

    def note_hello(self) -> None:
        self.hello = None if self.firmware else self._connection.hello or self.hello

    def note_line(self, text: str) -> bool:
        """Whether it changed the status."""
        earlier, self._adaptation = self._adaptation, after_line(self._adaptation, text)
        return self._adaptation is not earlier

    def note_verdict(self, verdict: Verdict) -> bool:
        """Whether it changed the status."""
        earlier, self._printed_labels = self._printed_labels, verdict.labels or self._printed_labels
        return self._printed_labels != earlier

    def plan(self, model: KeywordModel, wanted: EngineChoice | None, is_source: bool) -> Plan:
        if self.hello:
            return plan_link(self.hello, self._connection.settings.baud, model.spec, wanted, is_source)
        return plan_stock(firmware, wanted, is_source) if (firmware := self.firmware) else Plan(wanted or "host")

    def status(self, model: KeywordModel, plan: Plan, wanted: EngineChoice | None, failure: str) -> BoardStatus:
        hello, firmware, settings, state = self.hello, self.firmware, self._connection.settings, self.state
        labels = hello.labels if hello else self._printed_labels
        spellings = BoardClasses(labels, model.spec.labels).spellings if labels else []
        status = BoardStatus(
            port=settings.address,
            baud=None if self.is_pipe else settings.baud,
            state=state.state,
            message=state.message,
            virtual=settings.address == VIRTUAL or bool(hello and hello.virtual),
            name=self.name,
            firmware=hello.firmware if hello else "unchanged" if firmware else "",
            stock=firmware,
            engine=plan.engine,
            wanted_engine=wanted,
            notice=failure or plan.notice,
            decides=plan.board_decides,
            adaptation=self._adaptation,
            labels=spellings,
            keywords=list(filter(is_keyword, spellings)),
            sample_rate=self._stock.rate if firmware and firmware.sends_audio else None,
        )
        if hello:
            status.sample_rate = hello.sample_rate or None
            status.model_name = hello.model_name
            status.modes = [str(mode.name).lower() for mode in hello.modes]
            status.outputs = [str(output.name).lower() for output in hello.outputs]
            status.record_seconds = hello.record_seconds
            status.differences = differences(hello, model)
        return status
