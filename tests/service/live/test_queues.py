import asyncio
import json

import numpy as np
import pytest

from service.detection.timeline import Stretch
from service.live.history import RecentAudio
from service.live.hub import QUEUE_LIMIT, Hub
from service.live.inbox import Inbox, joined
from service.sources.source import Block


def test_a_stalled_client_loses_plots_and_keeps_detections():
    async def run():
        hub = Hub()
        with hub.subscription() as stalled:
            for number in range(20 * QUEUE_LIMIT):
                hub.publish({"number": number}, droppable=number % 100 > 0)
            await asyncio.sleep(0)
            stalled.add(None, droppable=False)
            numbers = []
            while text := await stalled.next():
                numbers.append(json.loads(text)["number"])
        return numbers

    numbers = asyncio.run(run())
    assert len(numbers) <= QUEUE_LIMIT
    assert [number for number in numbers if number % 100 == 0] == list(range(0, 20 * QUEUE_LIMIT, 100))


def test_a_client_that_reads_nothing_at_all_is_given_up():
    async def run():
        hub = Hub()
        with hub.subscription() as stalled:
            for _ in range(QUEUE_LIMIT + 1):
                hub.publish({"type": "detection"})
            await asyncio.sleep(0)
            return stalled.overflowed.is_set()

    assert asyncio.run(run())


def test_a_full_inbox_refuses_and_calls_back_once_it_has_room():
    inbox, calls = Inbox(lambda: None), []
    second = Block(np.zeros(16000, np.float32), 16000, 0)
    assert [inbox.put(second, lambda: calls.append("room")) for _ in range(4)] == [True, True, False, False]
    assert len(inbox.take()[0]) == 2
    assert calls == ["room"]


def test_recent_audio_forgets_the_old_and_leaves_gaps_silent():
    recent = RecentAudio(capacity=8)
    for position in (0, 4, 20, 26):
        recent.add(Stretch(np.full(4, position + 1, np.float32), position))
    assert recent.cut(22, 28).tolist() == [21, 21, 0, 0, 27, 27]
    assert not recent.cut(0, 8).any()


@pytest.mark.parametrize("seed", range(10))
def test_recent_audio_is_the_end_of_all_that_one_source_brought(seed):
    random, recent, whole = np.random.default_rng(seed), RecentAudio(capacity=50), np.zeros(0, np.float32)
    for _ in range(200):
        position = max(0, len(whole) + random.choice([0, 0, 0, 0, 3, 70, -20]))
        samples = random.uniform(1, 2, random.choice([0, 1, 7, 50, 120])).astype(np.float32)
        recent.add(Stretch(samples, position))
        before = np.zeros(position) if position < len(whole) else np.pad(whole, (0, position - len(whole)))
        whole = np.concatenate([before, samples])
        whole[:-50] = 0
        start, stop = np.sort(random.integers(max(0, len(whole) - 80), len(whole) + 20, 2))
        assert recent.cut(start, stop).tolist() == np.pad(whole, (0, 20))[start:stop].tolist()


def test_waiting_blocks_are_joined_unless_audio_was_lost_between_them():
    first, second, late = (Block(np.full(3, start, np.float32), 16000, start) for start in (0, 3, 7))
    [whole] = joined([first, second])
    assert (whole.position, whole.samples.tolist()) == (0, [0, 0, 0, 3, 3, 3])
    assert [block.position for block in joined([first, second, late])] == [0, 3, 7]
