"""Telling any number of others, whom the teller need not know."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from typing import Generic, ParamSpec

logger = logging.getLogger(__name__)
_News = ParamSpec("_News")


class Subscribers(Generic[_News]):
    """They are called on the teller's thread. One that fails is logged, and harms neither the teller nor the rest."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._subscribers: tuple[Callable[_News, None], ...] = ()

    def subscribe(self, subscriber: Callable[_News, None]) -> None:
        with self._lock:
            self._subscribers += (subscriber,)

    @contextlib.contextmanager
    def subscription(self, subscriber: Callable[_News, None]) -> Iterator[None]:
        self.subscribe(subscriber)
        try:
            yield
        finally:
            with self._lock:
                self._subscribers = tuple(other for other in self._subscribers if other is not subscriber)

    def tell(self, *news: _News.args, **named: _News.kwargs) -> None:
        for subscriber in self._subscribers:
            try:
                subscriber(*news, **named)
            except Exception:
                logger.exception("a subscriber failed")
