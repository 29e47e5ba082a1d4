"""Keeping a board at the right work as the shown stream, the model, the user's wish and the board itself change."""

from mcu_bridge import Connection
from service.live.board.assignment import Assignment
from service.live.board.description import BoardDescription
from service.live.board.plan import EngineChoice, Plan
from service.live.board.printed_engine import PrintedEngine, Printout
from service.live.stream import Engines, Stream
from service.models.keyword_model import KeywordModel


class BoardDuties:
    """`follow` runs under the workbench's lock; the link's reader only reads."""

    def __init__(
        self, connection: Connection, description: BoardDescription, wanted: EngineChoice | None, own_stream: Stream
    ) -> None:
        """Printed results go to `own_stream` unless the board is the source, since they belong to no other audio."""
        self.plan = Plan(wanted or "host")
        self.assignment: Assignment | None = None
        self.printout = Printout()
        self.printout_stream = own_stream
        self._connection = connection
        self._description = description
        self._own_stream = own_stream
        self._basis: tuple[object, ...] = ()

    def follow(
        self, stream: Stream | None, model: KeywordModel, wanted: EngineChoice | None, *, is_source: bool
    ) -> bool:
        """Serve `stream`. Returns whether something that matters has changed, so that the engines start afresh."""
        self._description.note_hello()
        hello, firmware = self._description.hello, self._description.firmware
        self.plan = self._description.plan(model, wanted, is_source)
        prints_the_source = is_source and firmware is not None and not firmware.sends_audio
        basis = (stream, model, self.plan, prints_the_source, hello and {**vars(hello), "booted": False})
        if basis == self._basis:
            return False
        self._basis = basis
        self._leave_unless(stream)
        assignment = self.assignment = Assignment(self._connection, hello, self.plan, model, stream, self.assignment)
        printed = PrintedEngine(self.printout, model.spec)
        self.printout_stream = stream if stream and prints_the_source else self._own_stream
        for served, engines in ((stream, assignment.engines), (self._own_stream, [])):
            if served:
                served.use_engines(Engines(model, [*engines, printed] if served is self.printout_stream else engines))
        self._connection.run_stream(assignment.job)
        return True

    def close(self) -> None:
        self._leave_unless(None)

    def _leave_unless(self, stream: Stream | None) -> None:
        if self.assignment and (served := self.assignment.stream) and served is not stream:
            served.use_engines(None)
