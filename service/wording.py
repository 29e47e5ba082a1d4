"""Counts in sentences."""


def counted(count: int, one: str, many: str = "") -> str:
    """`many` is for words that take more than a final s: `counted(n, "sample is", "samples are")`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"
