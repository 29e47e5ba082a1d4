"""A board's microphone. The link's reader thread puts the audio in; see service/live/board."""

from service.sources.source import Block, Outlet, SourceState


class BoardSource:
    kind = "board"

    def __init__(self, name: str, *, is_microphone: bool) -> None:
        self.name = name
        self.is_microphone = is_microphone
        self._outlet: Outlet | None = None
        self._state: tuple[SourceState, str] = ("waiting", "")

    def start(self, outlet: Outlet) -> None:
        self._outlet = outlet
        outlet.report(*self._state)

    def stop(self) -> None:
        self._outlet = None

    def put(self, block: Block) -> bool:
        """False if there is no room. While another source is chosen, audio is discarded."""
        outlet = self._outlet
        return outlet is None or outlet.put(block)

    def end(self) -> None:
        if outlet := self._outlet:
            outlet.end()

    def report(self, name: str, state: SourceState, message: str) -> None:
        changed = (name, state, message) != (self.name, *self._state)
        self.name, self._state = name, (state, message)
        if changed and (outlet := self._outlet):
            outlet.report(state, message)
