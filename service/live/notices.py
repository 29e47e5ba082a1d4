"""What the user might not expect of this run, told once in the terminal and shown on the page while it holds."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from service.wording import as_text

Topic = Literal["source", "model", "model_file", "gain", "thresholds", "board", "engine", "settings"]


class Notice(BaseModel):
    topic: Topic
    message: str


class Notices:
    """One for each topic. Change them while changing the workbench."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._messages: dict[Topic, str] = {}

    @property
    def current(self) -> list[Notice]:
        return [Notice(topic=topic, message=message) for topic, message in self._messages.items()]

    def post(self, topic: Topic, message: str) -> None:
        message = as_text(message)
        if self._messages.get(topic) != message:
            self._messages[topic] = message
            self._tell(f"warning: {message}")

    def withdraw(self, *topics: Topic) -> None:
        for topic in topics:
            self._messages.pop(topic, None)
