"""Which stream something came from."""

from dataclasses import dataclass

CLIENT = "client"
"""The kind of a script's stream, which runs beside the source."""


@dataclass(frozen=True)
class StreamId:
    name: str
    kind: str
    """Its source's, or `CLIENT`."""
