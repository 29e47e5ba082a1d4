"""Where rounds run: short ones on the event loop that brought the audio, and never one that may be long."""

import asyncio
import threading
from collections import Counter

import numpy as np
import pytest

from service.audio.files import read_audio
from service.detection.listener import detect
from service.live.hub import call_on
from service.locations import SHIPPED_MODEL
from service.models.model import load_model
from service.server.flow import PatientSender
from service.sources.source import Block
from tests.rigs.server import DEMO
from tests.rigs.signals import split
from tests.rigs.workbench import running, script_hears

MODEL = load_model(SHIPPED_MODEL)
SPEECH = read_audio(DEMO, 16000)[:80_000]
EXPECTED = [(one.label, one.time) for one in detect(MODEL, [SPEECH], 16000)]


def words(messages):
    return [(message["label"], message["time"]) for message in messages]


async def speak(workbench, audio=SPEECH, sizes=(640,), rate=16000):
    """A client on the loop. Returns its messages, each with the name of the thread that made it."""
    loop, mail = asyncio.get_running_loop(), asyncio.Queue()

    def own(message):
        call_on(loop, mail.put_nowait, message and {**message, "thread": threading.current_thread().name})

    inbox = workbench.open_client_stream(own).inbox
    sender, position = PatientSender(inbox), 0
    for piece in split(audio, sizes):
        await sender.put(Block(piece, rate, position))
        position += len(piece)
        await asyncio.sleep(0)
    inbox.end()
    messages = []
    while message := await asyncio.wait_for(mail.get(), 60):
        messages.append(message)
    return messages


@pytest.mark.parametrize(
    ("stepped", "rate", "thread"), [(True, 16000, "MainThread"), (False, 16000, "dsp"), (True, 96000, "dsp")]
)
def test_only_a_quick_model_at_a_usual_rate_runs_on_the_loop(tmp_path, stepped, rate, thread):
    model = load_model(SHIPPED_MODEL)
    model.stepped = model.stepped if stepped else None
    with running(model, tmp_path) as workbench:
        messages = asyncio.run(speak(workbench, read_audio(DEMO, rate)[: 2 * rate], [rate // 25], rate))
    assert [(message["label"], message["thread"]) for message in messages] == [("yes", thread)]


def test_the_loop_goes_on_while_the_thread_is_held_in_a_round(tmp_path):
    entered, let_go = threading.Event(), threading.Event()

    def hold(message):
        entered.set()
        let_go.wait(60)

    async def run(workbench):
        await asyncio.to_thread(lambda: workbench.open_client_stream(hold).inbox.end())
        assert await asyncio.to_thread(entered.wait, 60)
        speaking = asyncio.create_task(speak(workbench))
        for _ in range(200):
            await asyncio.sleep(0)
        assert not speaking.done()
        let_go.set()
        return await speaking

    with running(MODEL, tmp_path) as workbench:
        assert words(asyncio.run(run(workbench))) == EXPECTED != []


def test_a_backlog_is_worked_off_over_many_turns_of_the_loop(tmp_path):
    async def run(workbench):
        ended, most_in_a_turn = [], 0
        for _ in range(20):
            inbox = workbench.open_client_stream(lambda message: message or ended.append(1)).inbox
            inbox.put(Block(SPEECH[:16000], 16000, 0))
            inbox.end()
        while (before := len(ended)) < 20:
            await asyncio.sleep(0)
            most_in_a_turn = max(most_in_a_turn, len(ended) - before)
        return most_in_a_turn

    with running(MODEL, tmp_path) as workbench:
        assert asyncio.run(run(workbench)) <= 2


def test_a_long_queue_of_shown_blocks_is_drawn_a_few_in_each_turn(tmp_path):
    async def run(workbench):
        mail, drawn, turns = [], [], []
        workbench.audio.subscribe(lambda stream, block: drawn.append((len(turns), block.position)))
        inbox = workbench.open_client_stream(mail.append).inbox
        for position in range(0, 32_000, 160):
            assert inbox.put(Block(SPEECH[position:][:160], 16000, position))
        inbox.end()
        while None not in mail:
            turns.append(await asyncio.sleep(0))
        assert [position for _, position in drawn] == list(range(0, 32_000, 160))
        assert max(Counter(turn for turn, _ in drawn).values()) <= 10
        return mail[:-1]

    with running(MODEL, tmp_path) as workbench:
        assert words(asyncio.run(run(workbench))) == EXPECTED[:1]


@pytest.mark.parametrize("seed", range(3))
def test_streams_from_the_loop_and_from_threads_each_get_what_detect_gives(tmp_path, seed):
    rng = np.random.default_rng(seed)

    async def run(workbench):
        on_loop = [speak(workbench, sizes=rng.integers(1, most, 5).tolist()) for most in rng.choice([900, 9000], 8)]
        return await asyncio.gather(*on_loop, *(asyncio.to_thread(script_hears, workbench, SPEECH) for _ in range(2)))

    with running(MODEL, tmp_path) as workbench:
        assert [words(messages) for messages in asyncio.run(run(workbench))] == [EXPECTED] * 10


def test_a_loop_that_closes_before_its_round_holds_nobody_up(tmp_path):
    with running(MODEL, tmp_path) as workbench:
        loop = asyncio.new_event_loop()
        loop.call_soon(lambda: workbench.open_client_stream(lambda message: None).inbox.end())
        loop.stop()
        loop.run_forever()
        loop.close()
        assert words(script_hears(workbench, SPEECH)) == EXPECTED
        assert workbench.status().streams == []
