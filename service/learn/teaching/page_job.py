"""A lesson as the server's job. The child process imports only this."""

from typing import Any

from service.jobs import Progress
from service.learn.teaching.lesson import Lesson
from service.learn.teaching.teaching import teach
from service.models.model import Model
from service.models.saving import described


def teach_for_page(progress: Progress, base: Model, lesson: Lesson, name: str) -> tuple[bytes, dict[str, Any]]:
    """The model's file and the report. It writes nothing, so a lesson that is cancelled leaves no trace."""
    taught = teach(base, lesson, name, progress)
    return described(taught.model.data, taught.model.spec), taught.report
