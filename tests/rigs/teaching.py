"""A synthetic speaker who teaches a running server."""

import numpy as np

from tests.rigs.sample_audio import RATE, hiss, wav
from tests.rigs.server import wait_until
from tests.rigs.talk import saying

LESSON_SECONDS = 300
"""The patience for one lesson on a loaded machine."""


def said_in_turns(phrase, turns, pause=1.2):
    """In a quiet room."""
    half = round(pause * RATE / 2)
    audio = np.concatenate([np.pad(saying(phrase, turn), half) for turn in turns])
    return audio + hiss(len(audio) / RATE, seed=turns[0], level=0.001)


def upload(server, name, phrase, turns):
    """Recordings of `phrase` under the label `name`. Returns their ids."""
    files = (wav(said_in_turns(phrase, [turn])) for turn in turns)
    answers = (server.http.post("/api/samples", params={"label": name}, content=file) for file in files)
    return [answer.raise_for_status().json()["id"] for answer in answers]


def after_lessons(server):
    """The overview, once no lesson is under way."""

    def settled():
        overview = server.http.get("/api/teach").raise_for_status().json()
        return overview["job"]["state"] != "running" and overview

    return wait_until(settled, LESSON_SECONDS)
