"""What the terminal is told of a board."""

from collections.abc import Callable

from service.live.board.status import BoardStatus


class BoardNews:
    """Tells each change once."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._told = ""

    def note(self, status: BoardStatus) -> None:
        if status.state == "connecting":
            return
        lines = [status.message or f"{status.name}{' (virtual)' if status.virtual else ''}, engine {status.engine}"]
        if status.state == "connected":
            lines += [status.notice, *map(str, status.differences)]
        news = "\n".join(f"Board: {line}" for line in lines if line)
        if news != self._told:
            self._told = news
            self._tell(news)
