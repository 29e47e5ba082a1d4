"""The recordings that the backbone learns from, and those that are kept from it."""

from pathlib import Path

from service.audio.dataset import NOISE_FOLDER, Clip, draw_clips, list_clips, list_recordings
from service.locations import SHIPPED_MODEL
from service.models.model import load_model

RATE = 16_000
FRAME = 320
"""Samples from one MFCC frame to the next, and from one of the teacher's too."""
LEFT_OUT = ("ar_backward", "ar_direction", "ar_disable", "ar_options", "ar_previous", "ar_zoom_in")
"""Arabic words to try teaching on."""
_KEYWORDS_FOR_THE_TEACHER = 1500


def talk(data: Path) -> list[Path]:
    return list_recordings(data / "talk" / "train")


def sounds(data: Path) -> list[Path]:
    return list_recordings(data / "sounds")


def noises(data: Path) -> list[Path]:
    return list_recordings(data / "speech_commands" / NOISE_FOLDER)


def music(data: Path) -> list[Path]:
    return list_recordings(data / "music" / "train")


def commands(data: Path) -> list[Clip]:
    keywords = load_model(SHIPPED_MODEL).spec.keywords
    return [clip for clip in list_clips(data / "speech_commands", "training") if clip.word in keywords]


def other_words(data: Path) -> list[Clip]:
    unwanted = {*load_model(SHIPPED_MODEL).spec.keywords, *LEFT_OUT}
    clips = [*list_clips(data / "speech_commands", "training"), *list_clips(data / "arabic")]
    return [clip for clip in clips if clip.word not in unwanted]


def words_for_the_teacher(data: Path) -> list[Path]:
    """Ten words said thousands of times teach little, and the teacher is slow."""
    return [clip.path for clip in (*other_words(data), *draw_clips(commands(data), _KEYWORDS_FOR_THE_TEACHER, 0))]
