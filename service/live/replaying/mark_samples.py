"""A mark in a replay as a labelled sample."""

from frontend_dsp import KwscopeError, resample
from frontend_dsp.arrays import amplified, fit_length
from service.measure.catches import Spoken
from service.measure.replay.replay import Replay
from service.models.keyword_model import KeywordModel
from service.samples.sample import NewSample, Origin


def sample_of(replay: Replay, mark: Spoken, speaker: str, model: KeywordModel) -> NewSample:
    """A clip of `model`'s length around the mark, at the gain that the run had, as the Collect page would store it."""
    recording, spec = replay.recording, model.spec
    clip, read = spec.clip_samples / spec.sample_rate, spec.word_samples / spec.sample_rate
    if mark.start >= recording.seconds:
        raise KwscopeError(f"the mark lies outside the recording's {recording.seconds:.2f} s; move it")
    start, stop = mark.start, mark.end
    if stop - start > clip:
        word = replay.words.loudest(start, stop)
        start, stop = word.start, word.stop
        if stop - start > clip:
            raise KwscopeError(f"the mark holds {stop - start:.1f} s of sound, and a clip is {clip:g} s; shorten it")
    # A taught model's clip has room for a phrase, but a short word must lie in the part that datasets read.
    first = max(0, min((start + stop - (read if stop - start <= read else clip)) / 2, recording.seconds - clip))
    rate = recording.sound.rate
    if any(
        gap.position < (first + clip) * rate and gap.position + gap.length > first * rate for gap in recording.log.gaps
    ):
        raise KwscopeError("audio was lost inside that clip, so it would teach the model wrongly; say the word again")
    tuned = next((one for one in reversed(recording.log.tunings) if one.position <= stop * rate), None)
    # No gain on a board's samples: they must be those that its own front end reads.
    gain_db = tuned.gain_db if tuned and tuned.source != "board" else 0
    audio = resample(
        amplified(recording.sound.between(first, first + clip), 10 ** (gain_db / 20)), rate, spec.sample_rate
    )
    origin = Origin(tuned.source if tuned else "file", "" if tuned else recording.name[:200], gain_db=gain_db)
    return NewSample(fit_length(audio.clip(-1, 1), spec.clip_samples), spec.sample_rate, mark.label, speaker, origin)
