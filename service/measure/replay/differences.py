"""Which detections one way of deciding a recording has, and another has not."""

from collections.abc import Sequence

from service.detection.detector import Detection
from service.measure.catches import LATEST_CATCH_SECONDS


def differences(first: Sequence[Detection], second: Sequence[Detection]) -> tuple[list[Detection], list[Detection]]:
    """Those that `second` has gained, and those that it has lost. A word that fires a little sooner is the same."""
    gained, lost = list[Detection](), list[Detection]()
    for label in {detection.label for detection in (*first, *second)}:
        ours, theirs = ([one for one in reversed(side) if one.label == label] for side in (first, second))
        while ours and theirs:
            apart = abs(ours[-1].time - theirs[-1].time)
            early, late = (ours, theirs) if ours[-1].time < theirs[-1].time else (theirs, ours)
            has_nearer = len(early) > 1 and abs(early[-2].time - late[-1].time) < apart
            if apart <= LATEST_CATCH_SECONDS and not has_nearer:
                del ours[-1], theirs[-1]
            else:
                (lost if early is ours else gained).append(early.pop())
        lost += ours
        gained += theirs
    return sorted(gained, key=lambda one: one.time), sorted(lost, key=lambda one: one.time)
