"""What a user asks to be taught."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

FEWEST_RECORDINGS = 3
ENOUGH_RECORDINGS = 10
LONGEST_PHRASE_SECONDS = 1.5
MOST_PHRASES = 8
MOST_OTHERS = 80
USUAL_BUDGET = 1.5


@dataclass(frozen=True)
class Lesson:
    add: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """Each phrase's recordings, which need no trimming. A phrase that the model has already is taught afresh."""
    remove: Sequence[str] = ()
    commands: bool | None = None
    """Whether the result also hears the ten commands; None to leave that as it is."""
    others: Sequence[Path] = ()
    """Short recordings that must not fire a phrase: other words, and false alarms. The last `MOST_OTHERS` are used."""
    talk: Sequence[Path] = ()
    noise: Sequence[Path] = ()
    snr_db: float = 0.0
    """The least that a phrase stands above that noise."""
    budget: float = USUAL_BUDGET
    """False alarms in an hour of talk, for each phrase."""
    seed: int = 0
