"""All that a running server needs to collect samples."""

import contextlib
import threading

from frontend_dsp import KwscopeError
from service.live.recording.recorder import Recorder
from service.live.workbench import Workbench
from service.samples.refreshing import Refresher
from service.samples.store import SampleStore


class Collection:
    def __init__(self, workbench: Workbench) -> None:
        self.store = SampleStore(workbench.data_folder)
        self.refresher = Refresher(self.store)
        self.recorder = Recorder(workbench, self.store)
        threading.Thread(target=self._catch_up, name="first sample scan", daemon=True).start()

    def _catch_up(self) -> None:
        with contextlib.suppress(KwscopeError):  # The first request meets the same problem, and shows it.
            self.refresher.refresh()
