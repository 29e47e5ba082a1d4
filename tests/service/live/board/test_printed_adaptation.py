import itertools

from service.live.board.printed_adaptation import after_line
from tests.rigs.pulp import adaptation_log


def states(lines):
    return list(itertools.accumulate([None, *lines], after_line))[1:]


def test_each_phase_follows_its_line_and_a_second_run_starts_afresh():
    seen = states([*adaptation_log(), "The uttered keyword was: yes (2).", *adaptation_log()[:4]])
    phases = [phase for phase, _ in itertools.groupby(state.phase for state in seen)]
    assert phases == ["noise", "before", "training", "after", "done", "noise", "before"]
    assert (seen[2].prompt, seen[3].prompt, seen[3].before.loss) == ("yes", "", 2)
    done = seen[-5]
    assert (done.epochs, done.before.loss, done.after.loss, done.after.accuracy) == (3, 3.5, 0.75, 90)
    assert (seen[-1].epochs, seen[-1].before.loss, seen[-1].after.loss) == (0, 2, None)


def test_losses_and_epochs_alone_are_enough():
    last = states(["CE loss: 1.000000", "Epoch 0", "CE loss: -2.500000"])[-1]
    assert (last.phase, last.epochs, last.before.loss, last.after.loss) == ("done", 1, 1, 2.5)


def test_other_lines_start_nothing():
    assert states(["Epoch time: 3", "EVALUATE loss: nan", "d[2] = 6.5"]) == [None] * 3
