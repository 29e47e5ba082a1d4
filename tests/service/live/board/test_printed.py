import pytest

from mcu_bridge import Verdict
from service.live.board.printed import PrintedResults
from service.models.spec import DetectorSettings

HOST = ("_silence_", "_unknown_", "yes", "no")


def fired(verdicts, spacing):
    results, settings = PrintedResults(), DetectorSettings(threshold=0.8)
    readings = [results.push(verdict, index * spacing, HOST, settings) for index, verdict in enumerate(verdicts)]
    return " ".join(reading.detection.label for reading in readings if reading and reading.detection)


@pytest.mark.parametrize(
    ("printed", "spacing", "words"),
    [
        ("yes " * 100, 0.1, "yes"),
        ("silence unknown noise _silence_", 0.1, ""),
        ("YES yes no no marvin marvin", 0, "yes no marvin"),
        ("yes silence yes", 0.05, "yes yes"),
        ("yes unknown yes", 0.05, "yes"),
        ("yes unknown yes", 0, "yes yes"),
        ("yes unknown unknown yes", 0.05, "yes yes"),
        ("yes yes", 3, "yes yes"),
    ],
)
def test_labels_give_one_event_a_word(printed, spacing, words):
    assert fired(map(Verdict, printed.split()), spacing) == words


@pytest.mark.parametrize("spacing", [0, 0.05, 0.5])
def test_scores_meet_the_hosts_threshold_at_any_pace(spacing):
    levels = [0.1, 0.7, 0.1, 0.9, 0.6, 0.95, 0.1, 0.85]
    assert (
        fired([Verdict(labels=("noise", "yes"), scores=(1 - level, level)) for level in levels], spacing) == "yes yes"
    )


def test_unnamed_scores_are_the_hosts_only_if_as_many():
    assert fired([Verdict(scores=(0, 0, 0, 1)), Verdict(scores=(0, 0, 1))], 1) == "no"


def test_a_winner_printed_beside_its_scores_must_meet_the_threshold_too():
    assert fired([Verdict("yes", 0.4, HOST, (0.3, 0.3, 0.4, 0)), Verdict("no", 0.9, HOST, (0.1, 0, 0, 0.9))], 1) == "no"
