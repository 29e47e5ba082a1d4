import pytest

from frontend_dsp import KwscopeError
from service.errors import NotFound
from service.samples.sample import NOISE, Selection
from service.samples.store import SampleStore
from tests.rigs.sample_audio import files_below, new, spoken_yes

ALL = Selection()


def state(store):
    return store.find(ALL), store.find(Selection(deleted=True))


def test_each_change_is_taken_back_in_turn_even_by_another_process(store, model):
    first, second = store.add([new("no", audio=spoken_yes()), new("up", seed=1, labelled_by="model")], model)
    changes = [
        lambda token: store.confirm(ALL, token),
        lambda token: store.relabel(ALL, "left", model, undo=token),
        lambda token: store.delete(Selection((second.id,)), token),
        lambda token: store.restore(ALL, token),
    ]
    states = []
    for number, change in enumerate(changes):
        states.append(state(store))
        change(str(number))
    while states:
        assert SampleStore(store.root).undo(str(len(states) - 1)).warnings == []
        # Relabelling both to one word gave the second another number.
        assert [[(one.id, one.label, one.labelled_by, one.flags) for one in part] for part in state(store)] == [
            [(one.id, one.label, one.labelled_by, one.flags) for one in part] for part in states.pop()
        ]
    assert store.get(first.id) == first
    with pytest.raises(NotFound, match="undone already"):
        store.undo("0")


def test_a_trim_is_undone_whole(store):
    [original] = store.add([new()])
    trimmed = store.trim(original.id, 0.2, 0.8, undo="a")
    store.undo("a")
    assert (store.find(ALL), store.get(trimmed.id).deleted) == ([original], True)


@pytest.mark.parametrize(
    ("lose", "message"),
    [
        (lambda store: store.erase(ALL), "has been erased"),
        (lambda store: next(store.root.glob("trash/*/*")).unlink(), "has lost its file"),
        (lambda store: ((store.root / "catalogue.sqlite").unlink(), store.scan()), "older than the catalogue"),
    ],
    ids=["erased", "removed by hand", "rebuilt"],
)
def test_a_trim_whose_original_is_gone_is_not_undone(store, lose, message):
    [original] = store.add([new()])
    store.trim(original.id, 0.2, 0.8, undo="a")
    lose(store)
    with pytest.raises(NotFound, match=message):
        store.undo("a")
    assert [sample.seconds for sample in store.find(ALL)] == [0.6]


def test_an_undo_puts_back_what_it_can_and_says_what_it_cannot(store):
    samples = store.add([new(seed=seed) for seed in range(3)])
    store.relabel(ALL, "no", undo="a")
    store.relabel(Selection((samples[0].id,)), "up")
    undone = store.undo("a")
    assert undone.warnings == [f"it is undone for only 2 of 3 samples: sample {samples[0].id} has been changed since"]
    assert store.counts().labels == {"up": 1, "yes": 2}


def test_a_second_trim_of_one_sample_stores_nothing(store):
    [original] = store.add([new()])
    store.trim(original.id, 0.2, 0.8)
    before = files_below(store.root)
    with pytest.raises(KwscopeError, match="in the trash"):
        store.trim(original.id, 0.2, 0.8)
    assert (store.count(ALL), files_below(store.root)) == (1, before)


def test_relabelling_to_a_word_that_the_model_disputes_is_flagged_until_it_is_confirmed(store, model):
    [sample] = store.add([new(audio=spoken_yes())])
    for label, flags in (("no", ["model_disagrees"]), (NOISE, []), ("yes", []), ("marvin", ["model_disagrees"])):
        store.relabel(ALL, label, model)
        assert store.get(sample.id).flags == flags
    store.confirm(ALL)
    store.relabel(ALL, "Marvin", model)
    assert store.get(sample.id).flags == []
