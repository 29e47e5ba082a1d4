"""Whether features are of some audio at all, whatever front end made them."""

import numpy as np

from frontend_dsp.arrays import Float32, Float64
from frontend_dsp.config.resolve import make_config
from frontend_dsp.frontend import FrontEnd
from frontend_dsp.parity.evidence import Evidence

RELATED = 5.5
"""Of `kinship`. The features of other speech stay below it."""
FEWEST_FRAMES = 12
_MOST_FRAMES = 100
_STEP_SECONDS = 0.005
_LARGEST_LAG_SECONDS = 0.3
_USUAL_STEPS_SECONDS = (0.01, 0.016, 0.02, 0.032)
# Frames this close share samples, so their changes are alike in any audio.
_OVERLAP_SECONDS = 0.05


def kinship(evidence: Evidence, step_seconds: float) -> float:
    """How far, in standard deviations of chance, the features' fine changes follow those of the audio's spectrum.

    Two words rise and fall alike, so levels say little. What is compared is which changes from frame to frame resemble
    which others: a pattern that no gain, DCT, filterbank, compression or order of coefficients alters much.
    """
    clip = int(np.argmax(np.ptp(np.nan_to_num(evidence.features), axis=1).sum(axis=1)))
    other = np.nan_to_num(evidence.features[clip], posinf=0, neginf=0)
    if other.min() >= 0 and other.mean() > 3 * np.median(other):  # Energies, with no logarithm.
        other = np.log(other + 1e-9 * other.max())
    counted_step = evidence.clips.shape[1] / evidence.rate / (len(other) + 1)
    other = other[:_MOST_FRAMES]
    steps = [step_seconds, *(step for step in _USUAL_STEPS_SECONDS if abs(step / counted_step - 1) < 0.1)]
    if abs(step_seconds / counted_step - 1) > 0.05:
        steps += (counted_step * np.linspace(0.97, 1.03, 5)).tolist()
    audio = evidence.clips[clip, : round((len(other) * max(steps) + 2 * _LARGEST_LAG_SECONDS) * evidence.rate)]
    views = _spectrograms(audio, evidence.rate)
    theirs = _pattern(other)
    best = 0.0
    for step in dict.fromkeys(steps):
        for lag in np.arange(-_LARGEST_LAG_SECONDS, _LARGEST_LAG_SECONDS, 2 * _STEP_SECONDS):
            rows = np.rint((lag + step * np.arange(len(other))) / _STEP_SECONDS).astype(int)
            inside = np.flatnonzero((rows >= 0) & (rows < len(views[0])))
            if len(inside) >= max(FEWEST_FRAMES, len(other) / 2):
                part = theirs[inside[0] : inside[-1], inside[0] : inside[-1]]
                apart = ~np.tri(len(part), k=max(2, round(_OVERLAP_SECONDS / step)), dtype=bool)
                best = max(best, *(_agreement(part[apart], _pattern(view[rows[inside]])[apart]) for view in views))
    return best


def _spectrograms(audio: Float32, rate: int) -> list[Float64]:
    """Closely spaced frames, as bands and as cepstra: of half the spectrum, of all of it, and under a long window."""
    import scipy.signal  # Slow to import, and seldom needed.

    views = []
    for share, seconds in ((0.25, 0.03), (0.475, 0.03), (0.475, 0.1)):
        sizes = {"frame_size": round(seconds * rate), "frame_step": round(_STEP_SECONDS * rate), "n_mels": 32}
        config = make_config({"preset": "tensorflow", "sample_rate": rate, **sizes, "fmin": 20, "fmax": share * rate})
        stages = FrontEnd(config.replace(log_offset=1e-10)).stages(np.pad(audio, (0, sizes["frame_size"] - 1)))
        views += [stages.log_mel.astype(np.float64), stages.features[:, :12].astype(np.float64)]
        if seconds < 0.1:
            # A root, unlike the logarithm, leaves weak bands little say in a cepstrum; so does gain control.
            level = scipy.signal.lfilter([0.03], [1, -0.97], stages.mel, axis=0) + 1e-10
            views += [scipy.fft.dct(bands)[:, :12] for bands in (np.cbrt(stages.mel), np.sqrt(stages.mel / level))]
    return views


def _pattern(features: Float64) -> Float64:
    """[changes, changes]: the cosine between each two changes from one frame to the next."""
    changes = np.diff(features, axis=0)
    changes /= np.mean(np.abs(changes), axis=0) + 1e-30
    changes -= changes.mean(axis=1, keepdims=True)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-30
    return changes @ changes.T


def _agreement(ours: Float64, theirs: Float64) -> float:
    products = ours * theirs
    return float(products.sum() / (np.sqrt(products @ products) + 1e-30))
