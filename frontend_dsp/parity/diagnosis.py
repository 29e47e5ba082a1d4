"""Comparing features with the host's, and naming what makes them differ."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from frontend_dsp.cmsis.limits import CMSIS_DTYPES
from frontend_dsp.config.settings import FrontEndConfig
from frontend_dsp.number_formats import BYTE_OFFSET
from frontend_dsp.parity.causes import Cause, cause_of, causes_between, merged
from frontend_dsp.parity.evidence import Evidence, rms, snr_db
from frontend_dsp.parity.finding import Finding, find
from frontend_dsp.parity.gathering import Gathered, gather
from frontend_dsp.parity.judging import TOLERANCE, float_twin, is_white_noise
from frontend_dsp.parity.leads import unknown_cause
from frontend_dsp.parity.microfrontend import against_microfrontend, microfrontend_instead
from frontend_dsp.parity.plausibility import is_stuck
from frontend_dsp.parity.remarks import unreached_limits, with_library_floor, with_remarks
from frontend_dsp.parity.result import Diagnosis
from frontend_dsp.parity.search.explaining import Explanation, Search
from frontend_dsp.parity.search.kernels import has_its_errors
from frontend_dsp.parity.stages import narrowed, stage_agreement
from frontend_dsp.parity.units import Units, possible_units, precision_of

SEARCH_SECONDS = 5.0
# Settings that do not pass are still the ones to describe the error from, if they agree this well and gain this much.
_NEAR_DB, _NEARER_DB = 30, 10
_TOO_COARSE_DB = 15


def diagnose(
    config: FrontEndConfig,
    audio: ArrayLike,
    features: ArrayLike,
    *,
    stages: Mapping[str, ArrayLike] | None = None,
    units: Units | None = None,
    known_units: Sequence[Units] = (),
    suspects: Sequence[FrontEndConfig] = (),
    subject: str = "The board",
    seconds: float = SEARCH_SECONDS,
) -> Diagnosis:
    """Compare the `features` that another front end made of `audio`, at the config's rate, with the config's.

    `audio` is [samples] with `features` flat or 2-D either way round, or [clips, samples] with a leading axis on
    `features` and `stages` too. `units` states how the values are scaled; otherwise the usual formats and
    `known_units` are recognised. `suspects` are tried first. The search stops after about `seconds` of CPU time.
    Features of under half the audio's frames raise `KwscopeError`.
    """
    gather_for = partial(gather, audio=audio, features=features, stages=stages or {})
    gathered = gather_for(config)
    if config.microfrontend:
        as_floats = partial(diagnose, audio=audio, features=features, suspects=suspects, seconds=seconds / 2)
        return against_microfrontend(config, gathered, as_floats, units, known_units, suspects, subject, seconds)
    evidence, ours = gathered.evidence, gathered.comparable
    options = [units] if units else possible_units(ours, evidence.features, known_units)
    if ours.byte_cast == "floor_wrap" and any(option.offset for option in options):
        ours = ours.replace(output_min=-BYTE_OFFSET, output_max=BYTE_OFFSET, output_overflow="wrap")
    finding = find(ours, evidence, options, [one for one in suspects if not one.microfrontend], seconds)
    diagnosis = _reported(config, gathered, finding, subject)
    is_open = not (finding.found or is_stuck(finding.stated.judgement.host, evidence.features))
    if is_open and (
        micro := microfrontend_instead(config, evidence.features, diagnosis, gather_for, suspects, subject, seconds)
    ):
        return micro
    notes, warnings = gathered.remarks(finding.found.config if finding.found else None)
    return replace(diagnosis, notes=(*notes, *diagnosis.notes), warnings=(*warnings, *diagnosis.warnings))


def _reported(config: FrontEndConfig, gathered: Gathered, finding: Finding, subject: str) -> Diagnosis:
    evidence, stated, found = gathered.evidence, finding.stated, finding.found
    ours, judgement, fault = stated.config, stated.judgement, gathered.arrangement.fault if found else ""
    agreement = stage_agreement(ours, evidence)
    notes: list[str] = []
    layout = _layout_causes(config, found.config if found else None, ours, fault, subject, notes)
    if found:
        causes, theirs = _confirmed_causes(config, finding, found, evidence, subject, notes)
        causes = merged([*narrowed(merged(causes), agreement), *layout])
    else:
        # No config was confirmed, so none is advised.
        causes = [*(replace(cause, on_host="") for cause in merged(layout)), _unknown(finding, evidence, agreement)]
        theirs = None
    if broken := int((~np.isfinite(evidence.features)).sum()):
        causes.append(
            Cause("unknown", f"{broken} of {subject.lower()}'s values are NaN or infinite; a logarithm of 0?")
        )
    required = snr_db(judgement.signal, TOLERANCE * judgement.noise)
    host = judgement.host.reshape(-1, ours.n_features)
    return Diagnosis(
        tuple(causes),
        (*notes, *_notes(found or stated, evidence)),
        judgement.snr_db,
        required,
        None if broken or fault else theirs,
        found.judgement.snr_db if found and causes else None,
        found.config.preset if found and causes and found.config.preset != config.preset else None,
        agreement,
        host,
        stated.units.features(evidence.features)[:, : judgement.host.shape[1]].reshape(host.shape),
        judgement.difference.reshape(host.shape),
        () if causes else _doubts(stated, required),
    )


def _confirmed_causes(
    config: FrontEndConfig, finding: Finding, found: Explanation, evidence: Evidence, subject: str, notes: list[str]
) -> tuple[list[Cause], FrontEndConfig]:
    """With the config to write."""
    ours, theirs, judgement = finding.stated.config, found.config, found.judgement
    expected = float_twin(ours.replace(dtype=theirs.dtype))
    smallest = float(np.clip(judgement.error, judgement.noise / 10, judgement.noise))
    rounding = _rounding(found, evidence)
    said_apart = [*["n_mels"] * (ours.n_mels != config.n_mels), *rounding]
    causes = causes_between(
        ours,
        theirs,
        evidence.clips,
        evidence.rate,
        subject=subject,
        smallest=smallest,
        expected=expected,
        ignored=said_apart,
    )
    if causes and not finding.is_stated_by_other:
        search = Search(ours, evidence, [found.units])
        causes = [with_remarks(cause, ours, found, search, evidence) for cause in causes]
        notes += unreached_limits(ours, found, evidence)
        theirs = with_library_floor(ours, found, search)
    theirs = theirs.replace(**rounding) if rounding else theirs
    if keys := [key for key, value in rounding.items() if value != getattr(ours, key)]:
        causes.append(cause_of(keys, ours, theirs, subject))
    if theirs.norm != ours.norm:
        causes.append(cause_of(["norm"], ours, theirs, subject))
    if theirs.dtype != ours.dtype and judgement.emulated and judgement.error < judgement.noise / 2:
        causes.append(cause_of(["dtype"], ours, theirs, subject))
    elif theirs.dtype != ours.dtype:
        notes.append(f"What is left is as large as the noise of {theirs.dtype}, though the config says {ours.dtype}.")
    return causes, theirs


def _rounding(found: Explanation, evidence: Evidence) -> dict[str, float | str]:
    """A grid of whole numbers or decimals is a format. Any other is a fault, unless the dtype explains it."""
    precision = precision_of(evidence.features)
    is_coarse = precision.noise > 0.95 * found.judgement.noise
    if not precision.step or precision.is_decimal or found.units.scale != 1 or not is_coarse:
        return {}
    rounding = "floor" if found.units.rounding == "floor" else "nearest"
    is_known = precision.step < 1.5 * found.config.output_step
    return {} if is_known else {"output_step": precision.step, "output_rounding": rounding}


def _layout_causes(
    config: FrontEndConfig,
    found: FrontEndConfig | None,
    ours: FrontEndConfig,
    fault: str,
    subject: str,
    notes: list[str],
) -> list[Cause]:
    """`ours` is `config` with as many values a frame as the other side."""
    causes, theirs = [], found or ours
    is_resized = ours.n_mels != config.n_mels
    if found and is_resized and found.n_mels != config.n_mels:
        causes.append(cause_of(["n_mels"], config, found, subject, also=["n_mels", "n_mfcc"]))
    elif ours.n_mfcc != config.n_mfcc and not is_resized and config.n_mels in (ours.n_mfcc, config.n_mfcc):
        notes.append(f"{subject} has {ours.n_mfcc} coefficients a frame, and the config keeps {config.n_mfcc}.")
    elif ours.n_mfcc != config.n_mfcc:
        causes.append(replace(cause_of(["n_mfcc"], config, theirs, subject), stage="layout", alternatives=("dct",)))
    if ours.deltas != config.deltas:
        kind = [key for key in ("delta_method", "delta_width") if getattr(theirs, key) != getattr(config, key)]
        causes.append(cause_of(["deltas"], config, theirs, subject, also=["deltas", *kind]))
    if fault:
        remedy = "Write the features frame by frame, the oldest first, each from its lowest coefficient."
        causes.append(Cause("layout", f"{subject}'s features {fault}.", on_board=remedy))
    return causes


def _unknown(finding: Finding, evidence: Evidence, agreement: dict[str, bool]) -> Cause:
    stated, nearest = finding.stated, finding.nearest
    is_near = nearest and nearest.judgement.snr_db > max(_NEAR_DB, stated.judgement.snr_db + _NEARER_DB)
    basis = nearest if nearest and is_near else stated
    host = basis.judgement.host
    return unknown_cause(
        basis.config,
        evidence,
        host,
        basis.units.features(evidence.features),
        noise=basis.judgement.noise,
        nearer=[nearest.config] if nearest and not is_near else [],
        changed=list(stated.config.differences(basis.config)),
        agreement=agreement,
    )


def _notes(explanation: Explanation, evidence: Evidence) -> list[str]:
    config, notes = explanation.config, []
    if explanation.units.name:
        notes.append(f"The values are read as {explanation.units.name}.")
    if not explanation.judgement.passed and is_white_noise(explanation.judgement.difference):
        notes.append(f"The error that is left is white noise, and more than {config.dtype} gives.")
    if explanation.ignored_frames:
        notes.append(f"{explanation.ignored_frames} frames reach outside the audio and differ; they are left out.")
    if config.sample_rate != evidence.rate:
        notes.append("Resamplers differ, so a change of rate is confirmed only as closely as two of them agree.")
    if rms(np.diff(explanation.judgement.host, axis=1)) == 0 and explanation.judgement.host.shape[1] > 1:
        notes.append("The audio is silent or constant, which hides most faults; use speech.")
    return notes


def _doubts(stated: Explanation, required_db: float) -> tuple[str, ...]:
    """Warnings on a match."""
    if stated.config.dtype in CMSIS_DTYPES and stated.judgement.snr_db < 2 * _NEAR_DB and not has_its_errors(stated):
        return (
            f"The error is no larger than that of {stated.config.dtype}, but is not that kernel's own. Its build may "
            "round otherwise, or a table may differ. Compare louder speech too.",
        )
    if (
        required_db >= _TOO_COARSE_DB
        or stated.judgement.snr_db >= _NEAR_DB
        or has_its_errors(stated)
        or not stated.judgement.signal
    ):
        return ()
    return (
        f"The arithmetic or the format is so coarse on this audio that {required_db:.0f} dB passes, which can hide a "
        "fault. Compare louder speech too.",
    )
