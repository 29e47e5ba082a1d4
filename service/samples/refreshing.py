"""Scans on a thread of their own, so that a large folder holds up neither the server's start nor a page."""

import logging
import threading
import time

from frontend_dsp import KwscopeError
from service.samples import notices
from service.samples.store import SampleStore

logger = logging.getLogger(__name__)
# A scan that ends within this time is waited for, so that a small change shows in the very next answer.
_PATIENCE_SECONDS = 1.0


class Refresher:
    def __init__(self, store: SampleStore) -> None:
        self.problem: str | None = None
        """Why the last scan failed."""
        self._store = store
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()
        self._deadline = 0.0
        self._logged: list[str] = []

    def refresh(self, *, thorough: bool = False) -> bool:
        """Scan if the folder has changed. Returns whether a scan is still under way."""
        with self._lock:
            if self._idle.is_set() and (thorough or self._store.needs_scan()):
                self._idle.clear()
                self._deadline = time.monotonic() + _PATIENCE_SECONDS
                threading.Thread(target=self._scan, args=(thorough,), name="sample scan", daemon=True).start()
        return not self._idle.wait(max(0.0, self._deadline - time.monotonic()))

    def _scan(self, thorough: bool) -> None:
        try:
            self._store.scan(thorough=thorough)
            self.problem = None
            losses = notices.losses(self._store)
            for loss in (loss for loss in losses if loss not in self._logged):
                logger.warning("%s", loss)
            self._logged = losses
        except KwscopeError as error:
            logger.info("scan failed: %s", error)
            self.problem = str(error)
        finally:
            self._idle.set()
