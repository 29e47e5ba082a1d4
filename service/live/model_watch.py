"""Says when the running model is no longer the one in its file, as after training again."""

import contextlib
import threading
from collections.abc import Iterator

from frontend_dsp import KwscopeError
from service.live.model_choices import ModelChoices, ModelFile
from service.live.status import ModelStatus
from service.live.workbench import Workbench

_LOOK_SECONDS = 1.0


@contextlib.contextmanager
def watching_model_file(workbench: Workbench, choices: ModelChoices) -> Iterator[None]:
    stopped = threading.Event()

    def watch() -> None:
        judged: object = None
        while not stopped.wait(_LOOK_SECONDS):
            running = workbench.model_status
            file = choices.rewritten(running.name)
            seen = file and (running, file.stamp())
            if seen != judged:
                judged = seen
                workbench.note("model_file", _news(file, running) if file else "", about=running)

    threading.Thread(target=watch, name="model watch", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def _news(file: ModelFile, running: ModelStatus) -> str:
    name = file.path.name
    if not file.path.exists():
        return f"{name} is no longer on disk; the model that was read from it still runs"
    try:
        if ModelStatus.of(file.open()) == running:
            return ""
    except KwscopeError as error:
        return f"{name} was replaced on disk, and the earlier model still runs. The new file is unusable: {error}"
    return f"{name} was replaced on disk, and the earlier model still runs; load it again on the page"
