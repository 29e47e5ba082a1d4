"""Parity where either side is the microfrontend. The search is in `frontend_dsp.micro.search`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from frontend_dsp.arrays import Float64
from frontend_dsp.config.keys import quote
from frontend_dsp.config.resolve import make_config
from frontend_dsp.config.settings import KEYS, FrontEndConfig
from frontend_dsp.errors import KwscopeError
from frontend_dsp.micro.search import wording
from frontend_dsp.micro.search.finding import TOLERANCE, Account, Finder, looks_integer, usual_starts
from frontend_dsp.micro.search.guess import ROUNDING_KEYS, STATE_FAULTS, Guess
from frontend_dsp.micro.search.readings import readings
from frontend_dsp.parity.causes import STAGES, Cause, cause_of, merged
from frontend_dsp.parity.evidence import Evidence, rms, snr_db
from frontend_dsp.parity.gathering import Gathered
from frontend_dsp.parity.leads import unknown_cause
from frontend_dsp.parity.plausibility import is_stuck
from frontend_dsp.parity.result import Diagnosis
from frontend_dsp.parity.stages import stage_agreement
from frontend_dsp.parity.units import Units, possible_units

_SIZES = ("sample_rate", "assumed_sample_rate", "frame_size", "frame_step", "n_mels", "fmin", "fmax")
_STATE_STAGES = {"lag": ("framing", "input"), "restart_samples": ("mel", "framing"), "keep_every": ("framing", "mel")}
_ALTERNATIVES = {"log_shift": ("arithmetic",), "frame_size": ("window",), "dc_notch": ("input",)}
_OTHER_KIND = ("arithmetic", "mel", "log")
# Of the values' spread: what a scale that was fitted leaves.
_ONLY_DIGITS = 5e-4
# Values that are nearly all alike pass as almost any float front end.
_LEAST_FLOAT_DB = 20
_BUILDS = {
    "cmsis": "Its FFT rounds as CMSIS-DSP's arm_rfft_q15 does, as on MLTK's boards; that is no fault.",
    "kiss": "Its FFT rounds as the microfrontend's own does; that is no fault.",
    "float32": "Its tables were worked out in single precision; that is no fault.",
    "float64": "Its tables were worked out in double precision, as in TensorFlow's op; that is no fault.",
    "mixed": "Its tables were worked out as MLTK's are; that is no fault.",
}


def against_microfrontend(
    config: FrontEndConfig,
    gathered: Gathered,
    as_floats: Callable[[FrontEndConfig], Diagnosis],
    units: Units | None,
    known_units: Sequence[Units],
    suspects: Sequence[FrontEndConfig],
    subject: str,
    seconds: float,
) -> Diagnosis:
    """The host is the microfrontend. `as_floats` diagnoses the same features against a float config."""
    evidence = gathered.evidence
    ours = config.replace(n_mels=evidence.features.shape[2])
    options = [units] if units else possible_units(ours, evidence.features, known_units)
    lines = [(one.scale, one.offset, one.name) for one in options]
    finder = Finder(ours, evidence.clips, evidence.features, readings(ours, lines, are_stated=units is not None))
    stated, is_integer = finder.stated, looks_integer(evidence.features)
    found = stated if stated.is_exact else finder.confirmed(suspects)
    diagnosis = _compared(finder, stated, stage_agreement(ours, evidence))
    tells_nothing = is_stuck(diagnosis.host.reshape(len(evidence.clips), -1, ours.n_mels), evidence.features)
    if not found and not tells_nothing and all(suspect.microfrontend for suspect in suspects):
        found = finder.search(seconds if is_integer else seconds / 3, usual_starts(ours, ours.n_mels))
    found = found or (stated if finder.passes(stated) else None)

    # Without its state it is so near a log-mel that only its roundings tell them apart.
    if not tells_nothing and not (found and (found.is_exact or found.guess.uses("noise_smoothing_bits"))):
        floats = _in_floats(config, ours.n_mels, as_floats)
        if floats and floats.config and (floats.explained_db or floats.snr_db) > _LEAST_FLOAT_DB:
            causes = (_other_kind(config, floats.config, subject),)
            explained = floats.explained_db or floats.snr_db
            said = replace(diagnosis, causes=causes, notes=floats.notes, warnings=floats.warnings)
            return replace(said, config=floats.config, explained_db=explained)
    if found is None:
        notes, warnings = gathered.remarks(None)
        causes = (_unknown(finder, evidence, diagnosis, is_integer),)
        return replace(diagnosis, causes=causes, notes=(*notes, *_notes(ours, stated)), warnings=tuple(warnings))
    return _explained(config, gathered, finder, found, diagnosis, subject)


def microfrontend_instead(
    config: FrontEndConfig,
    values: Float64,
    unexplained: Diagnosis,
    gather_for: Callable[[FrontEndConfig], Gathered],
    suspects: Sequence[FrontEndConfig],
    subject: str,
    seconds: float,
) -> Diagnosis | None:
    """The host computes in floats, and no such settings gave the other side's features: are they a microfrontend's?"""
    is_suspected = any(suspect.microfrontend for suspect in suspects)
    starts = usual_starts(config, config.n_mels)
    if not starts or not (is_suspected or looks_integer(values)):
        return None
    try:
        gathered = gather_for(starts[0].config)
    except KwscopeError:
        return None
    evidence = gathered.evidence
    starts = usual_starts(config, evidence.features.shape[2])
    preset = starts[0].config
    finder = Finder(preset, evidence.clips, evidence.features, readings(preset, [(1, 0, "")], are_stated=False))
    found = (
        finder.stated if finder.stated.is_exact else finder.confirmed(suspects) or finder.search(seconds / 2, starts)
    )
    # A fixed-point log-mel can come within an FFT's rounding of a microfrontend that has no state.
    if not found or not (found.is_exact or found.guess.uses("noise_smoothing_bits")):
        return None
    diagnosis = _explained(preset, gathered, finder, found, unexplained, subject)
    of_state = [cause for cause in diagnosis.causes if not cause.settings]
    causes = (_other_kind(config, found.guess.config, subject), *of_state)
    return replace(diagnosis, causes=causes, explained_db=_agreement(finder, found), snr_db=unexplained.snr_db)


def _compared(finder: Finder, stated: Account, agreement: dict[str, bool]) -> Diagnosis:
    """The figures of the host against the other side, with no verdict yet."""
    config, reading, residual = finder.anchor.config, stated.reading, stated.fit.residual
    values = finder.values[:, : residual.shape[1]]
    other = reading.in_units_of(config, values)
    difference = other - reading.in_units_of(config, values - residual)
    host = finder.trials.features(finder.anchor)
    signal, rounding = _spread_about_zero(finder, stated), rms(finder.rounding(stated))
    required = snr_db(signal, TOLERANCE * float(np.hypot(rounding, finder.trials.step / 12**0.5)))
    host, other, difference = (array.reshape(-1, config.n_mels) for array in (host, other, difference))
    return Diagnosis((), (), _agreement(finder, stated), required, None, None, None, agreement, host, other, difference)


def _agreement(finder: Finder, account: Account) -> float:
    return snr_db(_spread_about_zero(finder, account), rms(account.fit.residual))


def _spread_about_zero(finder: Finder, account: Account) -> float:
    """The RMS of the values that `account` expects, less the offset of an int8."""
    residual = account.fit.residual
    expected = finder.trials.other[:, : residual.shape[1]] - residual
    return rms(expected - min(expected.min(), 0))


def _explained(
    config: FrontEndConfig, gathered: Gathered, finder: Finder, found: Account, diagnosis: Diagnosis, subject: str
) -> Diagnosis:
    guess, fault = found.guess, gathered.arrangement.fault
    notes, warnings = gathered.remarks(guess.config)
    causes = _causes(config, guess, subject)
    if fault:
        remedy = "Write the features frame by frame, the oldest first, each from its lowest band."
        causes.append(Cause("layout", f"{subject}'s features {fault}.", on_board=remedy))
    if broken := int((~np.isfinite(finder.values)).sum()):
        causes.append(Cause("unknown", f"{broken} of {subject.lower()}'s values are NaN or infinite."))
    notes += _notes(config, found)
    if not np.ptp(diagnosis.host, axis=0).any() and len(diagnosis.host) > 1:
        notes.append("The audio is silent or constant, which hides most faults; use speech.")
    has_state_fault = bool(wording.of_state(guess))
    if has_state_fault:
        notes.append("No config can state where the front end starts or is reset, so none reproduces these features.")
    if guess.restart_samples:
        warnings = []  # Frames are lost at each restart, which is no sign of a dump that is cut short.
    if not found.is_exact and guess.noise is None and found.fit.error > _ONLY_DIGITS:
        warnings.append(
            "The microfrontend's integers are not reproduced exactly. What is left is no more than another FFT would "
            "change, but a small difference in a setting could hide in it."
        )
    agreement = _agreement(finder, found)
    return replace(
        diagnosis,
        causes=tuple(causes),
        notes=tuple(notes),
        snr_db=diagnosis.snr_db if causes else agreement,
        required_db=diagnosis.required_db if causes else min(diagnosis.required_db, agreement),
        config=None if has_state_fault or fault or broken else guess.config,
        explained_db=agreement if causes else None,
        warnings=tuple(warnings),
    )


def _causes(ours: FrontEndConfig, guess: Guess, subject: str) -> list[Cause]:
    theirs = guess.config
    keys = [key for key in guess.differences(Guess(ours)) if key not in (*ROUNDING_KEYS, *STATE_FAULTS)]
    causes = []
    for key in keys:
        if remark := wording.of_setting(key, ours, theirs):
            causes.append(_cause(remark, (KEYS[key].stage, *_ALTERNATIVES.get(key, ())), subject, [key], ours, theirs))
        elif key not in wording.FORMAT_KEYS:
            causes.append(cause_of([key], ours, theirs, subject))
    if of_format := [key for key in keys if key in wording.FORMAT_KEYS]:
        causes.append(_cause(wording.of_format(ours, theirs), ("arithmetic", "log"), subject, of_format, ours, theirs))
    states = [
        _cause(remark, _STATE_STAGES.get(name, ("mel",)), subject, [], ours, theirs)
        for name, remark in wording.of_state(guess).items()
    ]
    return sorted([*merged(causes), *states], key=lambda cause: STAGES.index(cause.stage))


def _cause(
    remark: wording.Remark,
    stages: Sequence[str],
    subject: str,
    keys: list[str],
    ours: FrontEndConfig,
    theirs: FrontEndConfig,
) -> Cause:
    settings = {key: (getattr(ours, key), getattr(theirs, key)) for key in keys}
    on_host = f"Set {_stated(theirs, keys)} in the config, and train on those features." if keys else ""
    return Cause(stages[0], f"{subject}'s {remark.seen}.", tuple(stages[1:]), settings, remark.on_board, on_host)


def _stated(config: FrontEndConfig, keys: Sequence[str]) -> str:
    return ", ".join(f'"{key}": {quote(getattr(config, key))}' for key in keys)


def _notes(ours: FrontEndConfig, account: Account) -> list[str]:
    theirs = account.guess.config
    notes = [f"The values are read as {account.reading.name}."] if account.reading.name else []
    if ours.micro_output.startswith("int8") and account.reading.output.get("micro_output") in ("scaled", "raw"):
        notes.append("They have not been made int8 yet, so that step is not checked.")
    if account.is_exact:
        notes += [_BUILDS[getattr(theirs, key)] for key in ROUNDING_KEYS if getattr(theirs, key) != getattr(ours, key)]
    return notes


def _in_floats(
    config: FrontEndConfig, width: int, as_floats: Callable[[FrontEndConfig], Diagnosis]
) -> Diagnosis | None:
    """The diagnosis against a float front end of the microfrontend's frames and bands."""
    sizes = {name: getattr(config, name) for name in _SIZES}
    stand_in = make_config({"preset": "tensorflow_op", "spectrum": "power", "n_dct": 0, **sizes})
    try:
        return as_floats(
            stand_in.replace(n_dct=config.n_mels, n_mfcc=width) if 2 * width <= config.n_mels else stand_in
        )
    except KwscopeError:
        return None


def _other_kind(ours: FrontEndConfig, theirs: FrontEndConfig, subject: str) -> Cause:
    """One side is the microfrontend, and the other computes in floats."""
    floats = theirs if ours.microfrontend else ours
    kind = "float MFCCs" if floats.n_dct else "a float log-mel"
    if ours.microfrontend:
        message = f"{subject} computes {kind}, not the microfrontend, so it has no noise reduction or gain control."
        on_board = "Run TensorFlow Lite Micro's microfrontend, with the config's settings."
    else:
        is_every_10_ms = theirs.frame_step * 100 == theirs.sample_rate
        preset = make_config({"preset": "micro_wake_word" if is_every_10_ms else "micro_speech"})
        keys = [key for key in Guess(theirs).differences(Guess(preset)) if key not in ROUNDING_KEYS]
        settings = f"the {preset.preset} preset" + (f" with {_stated(theirs, keys)}" if keys else "")
        message = f"{subject} runs TensorFlow Lite Micro's microfrontend ({settings}), not {kind}."
        on_board = "Compute the config's front end, which 'kwscope config export' writes as C."
    on_host = "Take the config that --write-config gives, and train on those features."
    return Cause(_OTHER_KIND[0], message, _OTHER_KIND[1:], ours.differences(theirs), on_board, on_host)


def _unknown(finder: Finder, evidence: Evidence, diagnosis: Diagnosis, is_integer: bool) -> Cause:
    config = finder.anchor.config

    def by_clip(values: Float64) -> Float64:
        return values.reshape(len(evidence.clips), -1, config.n_mels)

    host, other = by_clip(diagnosis.host), by_clip(diagnosis.other)
    noise = rms(host) * 10 ** (-diagnosis.required_db / 20) / TOLERANCE
    cause = unknown_cause(config, evidence, host, other, noise=noise, agreement=diagnosis.stages)
    if is_integer:
        return cause
    return replace(cause, message=f"{cause.message} They are not whole numbers or 25.6ths, as a microfrontend's are.")
