"""Counts and names in sentences."""


def counted(count: int, one: str, many: str = "") -> str:
    """`many` is for words that take more than a final s: `counted(n, "sample is", "samples are")`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def as_text(text: str) -> str:
    """A file's name, or JSON, may hold what UTF-8 cannot carry."""
    return text.encode(errors="replace").decode()
