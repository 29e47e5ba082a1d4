"""What can truly be said of features that no setting reproduces."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.parity import patterns
from frontend_dsp.parity.causes import Cause
from frontend_dsp.parity.evidence import Evidence, rms, snr_db
from frontend_dsp.parity.judging import FLOAT32_NOISE, TOLERANCE, is_white_noise
from frontend_dsp.parity.kinship import FEWEST_FRAMES, RELATED, kinship
from frontend_dsp.parity.plausibility import changed_frames, is_stuck
from frontend_dsp.parity.result import where_it_lies

_COMPARE_STAGES = "Compare the spectrum and the mel energies of one frame, to find the first step that differs."
_MOST_RUNS_LISTED = 6


class Lead(NamedTuple):
    seen: str
    advice: str


def unknown_cause(
    config: FrontEndConfig,
    evidence: Evidence,
    host: Float64,
    other: Float64,
    *,
    noise: float = 0.0,
    nearer: Sequence[FrontEndConfig] = (),
    changed: Sequence[str] = (),
    agreement: Mapping[str, bool] | None = None,
) -> Cause:
    """`host` and `other` are [clips, frames, values] in one unit, and `noise` is the RMS error that is no fault.

    `config` gave `host`, and differs from the user's in the `changed` keys. The `nearer` ones may be more alike.
    """
    count = min(host.shape[1], other.shape[1])
    host, other = host[:, :count], np.where(np.isfinite(other[:, :count]), other[:, :count], host[:, :count])
    allowed = 1.5 * TOLERANCE * max(noise, FLOAT32_NOISE * rms(host))
    leads = _leads([config, *nearer], evidence, host, other, allowed)
    agree = snr_db(rms(host), rms(other - host))
    nearest = f". With another {', '.join(changed)}, the nearest that was tried, they" if changed else ", which"
    sentences = [f"No setting that was tried reproduces these features{nearest} agree to {round(agree)} dB."]
    sentences += [lead.seen for lead in leads]
    if wrong := [name for name, agrees in (agreement or {}).items() if not agrees]:
        sentences.append(f"The first intermediate stage that differs is {wrong[0]}.")
    elif agreement:
        sentences.append(f"Every stage up to {list(agreement)[-1]} agrees.")
    sentences.append(where_it_lies((other - host).reshape(-1, host.shape[2])))
    return Cause("unknown", " ".join(sentences), on_board=" ".join(dict.fromkeys(lead.advice for lead in leads)))


def _leads(
    configs: list[FrontEndConfig], evidence: Evidence, host: Float64, other: Float64, allowed: float
) -> list[Lead]:
    if is_stuck(host, sent := evidence.features):
        advice = "Check that samples reach the front end, and that the buffer is read after it is filled."
        frames = "Nearly every frame" if changed_frames(sent) else "Every frame"
        nearly = "nearly " * bool(np.ptp(sent, axis=1).any() and not changed_frames(sent))
        return [Lead(f"{frames} holds {nearly}the same values.", advice)]
    if exact := _some_frames(host, other, allowed) or _rearranged(host, other) or _mapped(host, other):
        return [exact]
    leads = [lead] if (lead := _some_coefficients(host, other, allowed)) else []
    config = configs[0]
    if not leads and rms(other - host) > 0.2 * rms(host - host.mean(axis=1, keepdims=True)):
        if min(evidence.features.shape[1], host.shape[1]) < FEWEST_FRAMES:
            return [Lead("There are too few frames to tell more.", "Compare a second or more of speech.")]
        if kinship(evidence, config.frame_step / config.sample_rate) < RELATED:
            advice = "Check that the features are of this very audio, and that they are read as the right type."
            return [Lead("The two sides seem unrelated: these values do not follow this audio's spectrum.", advice)]
    leads += filter(
        None,
        [_of_process(configs, evidence, other[:, :, : config.n_mfcc]) or (None if leads else _of_noise(host, other))],
    )
    return leads or [Lead("They do follow this audio, so the difference lies in the front end.", _COMPARE_STAGES)]


def _some_frames(host: Float64, other: Float64, allowed: float) -> Lead | None:
    errors = np.sqrt(np.mean((other - host) ** 2, axis=2))
    differs = (errors > allowed).any(axis=0)
    # Digital silence agrees under most faults.
    agreeing = len(np.unique(host[0, ~differs], axis=0))
    if (
        not differs.any()
        or agreeing < max(3, len(differs) / 8)
        or rms(errors[:, differs]) < 5 * rms(errors[:, ~differs])
    ):
        return None
    frames = np.flatnonzero(differs)
    seen = _only("frame", differs)
    for shift in sorted(range(-8, 9), key=abs)[1:]:
        inside = frames[(frames + shift >= 0) & (frames + shift < len(differs))]
        if 2 * len(inside) > len(frames) and rms(other[:, inside] - host[:, inside + shift]) <= allowed:
            what = "skipped" if shift > 0 else "repeated"
            seen += f" They are the host's frames from {abs(shift)} {'later' if shift > 0 else 'earlier'}."
            return Lead(seen, f"Look for frames or blocks of audio that are {what} at frame {frames[0]}.")
    level = host.mean(axis=(0, 2))
    if len(frames) > 3 and len(_runs(frames)) > 1:
        if np.quantile(level[differs], 0.9) < np.median(level[~differs]):
            return Lead(f"{seen} They are the quiet ones.", "Look for a noise gate, a floor or coarse arithmetic.")
        if np.quantile(level[differs], 0.1) > np.median(level[~differs]):
            return Lead(f"{seen} They are the loud ones.", "Look for an overflow or a limiter.")
    if frames[0] == 0 and len(_runs(frames)) == 1:
        return Lead(seen, "Look at what the buffers and filters hold before the first sample.")
    return Lead(seen, "Look at what happens at those frames: lost or overwritten samples, or a buffer's end.")


def _some_coefficients(host: Float64, other: Float64, allowed: float) -> Lead | None:
    errors = np.sqrt(np.mean((other - host) ** 2, axis=(0, 1)))
    differs = errors > allowed
    is_telling = (host.std(axis=1).max(axis=0) > 3 * allowed) & ~differs
    if not differs.any() or not is_telling.any() or np.median(errors[differs]) < 5 * rms(errors[~differs]):
        return None
    return Lead(_only("coefficient", differs), "Look at how those coefficients are computed and stored.")


def _rearranged(host: Float64, other: Float64) -> Lead | None:
    if (order := patterns.column_order(host, other)) is None:
        return None
    first = ", ".join(map(str, order[:8])) + ", ..." * (len(order) > 8)
    return Lead(f"They are the host's coefficients in another order: {first}.", "Look at how the output is indexed.")


def _mapped(host: Float64, other: Float64) -> Lead | None:
    advice = "Look at the compression: a root, a table or an approximate logarithm, or a curve after it."
    if patterns.is_monotonic_map(host.reshape(-1, 1), other.reshape(-1, 1)):
        return Lead("Each value is one monotonic function of the host's, though not a straight line.", advice)
    if patterns.is_monotonic_map(host.reshape(-1, host.shape[2]), other.reshape(-1, host.shape[2])):
        return Lead("Each coefficient is its own monotonic function of the host's.", advice)
    if patterns.differs_by_frame_level(host, other):
        seen = "Each frame is the host's, with a gain or an offset of its own."
        return Lead(
            seen, "Look for a normalisation of each frame, a block exponent that is not undone, or gain control."
        )
    return None


def _of_process(configs: list[FrontEndConfig], evidence: Evidence, other: Float64) -> Lead | None:
    """What another kind of front end would show, seen from the likest of `configs`."""
    if (view := patterns.likest_view(configs, evidence, other)) is None:
        return None
    if view.lag:
        seen = f"They run about {abs(view.lag)} frames {'behind' if view.lag > 0 else 'ahead of'} the host's."
        return Lead(
            f"{seen} Something else differs too.", "Make both sides start at the same sample, and compare again."
        )
    if exponent := patterns.root_exponent(view):
        seen = f"They follow the mel energies to the power of {exponent:.2g}, a monotonic map, not their logarithm."
        return Lead(seen, "Take the logarithm in place of the root.")
    if patterns.depends_on_the_past(view):
        seen = "The features depend on earlier frames, as with gain control (AGC, PCEN), noise reduction or smoothing."
        return Lead(seen, "Look for state that is kept from frame to frame, turn it off, and compare again.")
    return None


def _of_noise(host: Float64, other: Float64) -> Lead | None:
    difference = other - host
    if is_white_noise(difference):
        advice = "Look for dither or coarser arithmetic than the config's dtype."
        return Lead("The difference is white noise, which no setting gives.", advice)
    by_level = difference.reshape(-1, host.shape[2])[np.argsort(host.mean(axis=2).ravel())]
    quiet, _, loud = (snr_db(rms(host), rms(part)) for part in np.array_split(by_level, 3))
    if len(by_level) >= FEWEST_FRAMES and loud > max(quiet + 12, 25):
        seen = f"Loud frames agree to {loud:.0f} dB and quiet ones to {quiet:.0f} dB."
        return Lead(seen, "Look for fixed-point rounding, added noise or noise reduction.")
    return None


def _runs(numbers: np.ndarray) -> list[np.ndarray]:
    return np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)


def _only(noun: str, differs: np.ndarray) -> str:
    numbers = np.flatnonzero(differs)
    runs, rest = _runs(numbers), f"the other {len(differs) - len(numbers)} match"
    if len(numbers) == 1:
        return f"Only {noun} {numbers[0]} differs; {rest}."
    if len(runs) > _MOST_RUNS_LISTED:
        return f"Only {len(numbers)} {noun}s differ, from {noun} {numbers[0]} on; {rest}."
    spans = (f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
    return f"Only {noun}s {', '.join(spans)} differ; {rest}."
