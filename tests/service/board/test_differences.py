import dataclasses

import numpy as np
import pytest

from service.board import BoardChoice, differences, virtual_board
from service.live.board.classes import BoardClasses
from service.locations import SHIPPED_MODEL
from service.models.model import load_model

MODEL = load_model(SHIPPED_MODEL)
HELLO = virtual_board(BoardChoice("virtual", virtual_dtype="fix16"), MODEL).firmware.hello
LABELS = MODEL.spec.labels


@pytest.mark.parametrize(
    ("changes", "keys"),
    [
        ({}, []),
        ({"front_end": {}, "labels": (), "model_id": "", "clip_samples": 0}, []),
        ({"front_end": {"win_func": "Hann", "fmin": 20, "window_periodic": True, "vendor": 1}}, []),
        ({"front_end": {"log_offset": float(np.float32(MODEL.spec.frontend.log_offset))}}, []),
        ({"front_end": {"window_position": "center", "mfcc_bank_cnt": 10}}, ["window_position", "n_mels"]),
        ({"front_end": {"n_fft": [None]}}, ["n_fft"]),
        ({"sample_rate": 8000, "clip_samples": 8000}, ["sample_rate", "clip_samples"]),
        ({"labels": ("Silence", "UNKNOWN", *LABELS[2:])}, []),
        ({"labels": LABELS[::-1]}, ["label_order"]),
        ({"labels": LABELS[:-1]}, ["labels"]),
        ({"labels": (*LABELS[:-1], "marvin")}, ["labels"]),
        ({"model_id": "other"}, ["model"]),
    ],
)
def test_each_contradiction_is_named_by_its_key(changes, keys):
    assert [difference.key for difference in differences(dataclasses.replace(HELLO, **changes), MODEL)] == keys


def test_both_values_are_given():
    (difference,) = differences(dataclasses.replace(HELLO, front_end={"n_mels": 10}), MODEL)
    assert str(difference) == "n_mels: the host has 40, the board 10"


def test_scores_move_to_the_hosts_classes_and_a_strange_word_is_not_unknown():
    classes = BoardClasses(["NO", "marvin", "noise", "yes"], ["_silence_", "_unknown_", "yes", "no"])
    arranged = classes.arrange(np.array([1, 2, 3, 4], np.float32))
    assert dict(zip(classes.labels, arranged, strict=True)) == {
        "_silence_": 3,
        "_unknown_": 0,
        "yes": 4,
        "no": 1,
        "marvin": 2,
    }
