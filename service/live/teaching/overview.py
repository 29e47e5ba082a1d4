"""The running model's taught phrases, as `GET /api/teach` gives them."""

from typing import Any

from pydantic import BaseModel, Field

from service.learn.teaching.lesson import ENOUGH_RECORDINGS, FEWEST_RECORDINGS
from service.live.teaching.taught_files import Figures, Learnt
from service.samples.sample import Sample


class Recording(BaseModel):
    id: int = Field(description="The sample's.")
    seconds: float
    flags: list[str]
    unlike: bool = Field(description="It sounds unlike the others.")
    unused: bool = Field(description="The last lesson could not use it.")


class Phrase(BaseModel):
    name: str
    recordings: list[Recording] = Field(description="The samples with its label, oldest first.")
    needs: int = Field(description="How many more it takes before it can be taught from them.")
    changed: bool = Field(description="They are not those that it was taught from.")
    figures: Figures | None = Field(description="Null unless it was taught on this data folder's page.")
    caveats: list[str]

    @classmethod
    def of(cls, name: str, samples: list[Sample], learnt: Learnt | None, *, is_taught: bool) -> "Phrase":
        unlike, unused = (learnt.unlike, learnt.unused) if learnt else ([], [])
        recordings = [
            Recording(
                id=one.id,
                seconds=one.seconds,
                flags=one.flags,
                unlike=one.digest in unlike,
                unused=one.digest in unused,
            )
            for one in samples
        ]
        # What was taught elsewhere, from recordings that are not here, must not give way to a few.
        fewest = ENOUGH_RECORDINGS if is_taught and not learnt else FEWEST_RECORDINGS
        return cls(
            name=name,
            recordings=recordings,
            needs=max(0, fewest - len(samples)),
            changed=learnt is not None and sorted(learnt.given) != sorted(one.digest for one in samples),
            figures=learnt.figures if learnt else None,
            caveats=learnt.caveats if learnt else [],
        )


class Overview(BaseModel):
    model: str = Field(description="The running model.")
    base: str = Field(description="What a lesson builds on: that, or the shipped model if that cannot be taught.")
    phrases: list[Phrase]
    commands: bool = Field(description="Whether the base hears the ten commands.")
    enough: int = Field(default=ENOUGH_RECORDINGS, description="How many recordings to ask for.")
    job: dict[str, Any] | None = Field(description="The latest, with the `phrase` that it teaches, if any.")
