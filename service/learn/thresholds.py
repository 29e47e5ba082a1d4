"""The thresholds before and after a model has learnt something, as rows of its report."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from service.models.labels import is_keyword
from service.models.spec import DetectorSettings, ListeningSpec

KNOWN_WORDS = "known words"


def threshold_rows(original: ListeningSpec, labels: Sequence[str], settings: DetectorSettings) -> list[dict[str, Any]]:
    """Those at which the keywords fire, with a row for the words that share both. A new word had none before."""
    words: defaultdict[tuple[float | None, float], list[str]] = defaultdict(list)
    for word in filter(is_keyword, labels):
        before = original.detector.threshold_of(word) if word in original.labels else None
        words[before, settings.threshold_of(word)].append(word)
    return [
        {"words": KNOWN_WORDS if same == original.keywords else ", ".join(same), "before": before, "after": after}
        for (before, after), same in words.items()
    ]
