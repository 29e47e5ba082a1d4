"""The front end as ONNX nodes. They are plain operators that mean the same at every opset from 11."""

import numpy as np

from frontend_dsp import FrontEnd, FrontEndConfig
from frontend_dsp.across_frames import rounding_dust, window_means, with_deltas
from frontend_dsp.config import tables
from frontend_dsp.frontend import LOG_FACTORS, SMALLEST_PEAK
from service.errors import ModelError
from service.models.graph_builder import GraphBuilder

_NOT_COMPUTED = ("microfrontend", "swap_bytes", "input_limit", "log_mel_limit")


def add_front_end(graph: GraphBuilder, waveform: str, front_end: FrontEnd, clip_samples: int) -> str:
    """Nodes from `waveform` [n, clip_samples] to features [n, frames, coefficients]."""
    config = front_end.config
    if lacking := [name for name in config.beyond_tables if name in _NOT_COMPUTED]:
        raise ModelError(
            f"the front end sets {', '.join(lacking)}, which a waveform model does not compute; "
            "use the model as it is, with features from frontend_dsp"
        )
    coefficients = _coefficients(graph, waveform, front_end, clip_samples)
    return _ending(graph, coefficients, config, front_end.frame_count(clip_samples))


def _coefficients(graph: GraphBuilder, waveform: str, front_end: FrontEnd, clip_samples: int) -> str:
    config = front_end.config
    signal = _normalised(graph, waveform, config.peak_normalize)
    frames = _frames(graph, signal, front_end, clip_samples)
    if config.remove_dc:
        frames = graph.op("Sub", frames, _sum(graph, frames, config.frame_size, 1 / config.frame_size))

    bank = tables.mel_filterbank(config)
    with_energy = config.n_dct and config.c0 != "dct"
    bins = np.flatnonzero(bank.any(axis=0) | (with_energy and config.c0 == "spectrum_energy"))
    spectrum = _spectrum(graph, frames, front_end, bins)
    scale = 1 / config.n_fft if config.spectrum_scale == "n_fft" else 1.0
    log_mel = _log(graph, graph.op("MatMul", spectrum, graph.constant(bank[:, bins].T * scale)), front_end)
    if config.top_db is not None:
        lowest = graph.op("Sub", _largest(graph, log_mel), graph.constant(config.top_db))
        log_mel = graph.op("Max", log_mel, lowest)
    if not config.n_dct:
        return log_mel

    dct = tables.cepstrum_table(config).T
    if not with_energy:
        return graph.op("MatMul", log_mel, graph.constant(dct))
    if config.c0 == "spectrum_energy":
        energy = _sum(graph, spectrum, len(bins), scale)
    else:
        energy = _sum(graph, graph.op("Mul", frames, frames), config.frame_size, config.input_scale**2)
    rest = [graph.op("MatMul", log_mel, graph.constant(dct[:, 1:]))] if config.n_mfcc > 1 else []
    return graph.op("Concat", _log(graph, energy, front_end), *rest, axis=2)


def _normalised(graph: GraphBuilder, waveform: str, how: str) -> str:
    if how == "none":
        return waveform
    largest = _largest(graph, graph.op("Abs", waveform) if how == "abs" else waveform)
    peak = graph.op("Abs", graph.op("Flatten", largest))
    is_audible = graph.op("Greater", peak, graph.constant(SMALLEST_PEAK))
    return graph.op("Div", waveform, graph.op("Where", is_audible, peak, graph.constant(1.0)))


def _frames(graph: GraphBuilder, signal: str, front_end: FrontEnd, clip_samples: int) -> str:
    config, framing = front_end.config, front_end.framing
    positions = np.arange(clip_samples)
    if config.preemphasis and config.preemphasis_scope != "frame":
        previous = graph.op("Gather", signal, graph.constant(np.roll(positions, 1), np.int32), axis=1)
        factors = config.preemphasis * ((positions > 0) | config.wraps)
        signal = graph.op("Sub", signal, graph.op("Mul", previous, graph.constant(factors)))
    # Framing the positions themselves, counted from 1, shows where each sample comes from; 0 is padding.
    sources = framing.cut((positions + 1).astype(np.float32), framing.start, framing.count(clip_samples))
    frames = graph.op("Gather", signal, graph.constant(np.maximum(sources - 1, 0), np.int32), axis=1)
    return frames if sources.all() else graph.op("Mul", frames, graph.constant(sources > 0))


def _spectrum(graph: GraphBuilder, frames: str, front_end: FrontEnd, bins: np.ndarray) -> str:
    """A matrix product rather than ONNX's DFT, which few providers have."""
    config = front_end.config
    samples = np.arange(config.frame_size)
    window = tables.window_table(config) * config.input_scale * (samples < config.n_fft)
    basis = window[:, None] * np.exp(-2j * np.pi * np.outer(samples, bins) / config.n_fft)
    if config.preemphasis_scope == "frame":
        delayed = np.concatenate([basis[1:], np.zeros_like(basis[:1])])
        delayed[0] += basis[0]
        basis = basis - config.preemphasis * delayed
    real, imaginary = (graph.op("MatMul", frames, graph.constant(part)) for part in (basis.real, basis.imag))
    power = graph.op("Add", graph.op("Mul", real, real), graph.op("Mul", imaginary, imaginary))
    return power if config.spectrum == "power" else graph.op("Sqrt", power)


def _log(graph: GraphBuilder, energies: str, front_end: FrontEnd) -> str:
    config = front_end.config
    if config.log == "none":
        return energies
    raised = graph.op("Add", energies, graph.constant(config.log_offset))
    natural = graph.op("Log", graph.op("Max", raised, graph.constant(config.log_floor)))
    return graph.op("Mul", natural, graph.constant(LOG_FACTORS[config.log]))


def _sum(graph: GraphBuilder, tensor: str, size: int, weight: float) -> str:
    return graph.op("MatMul", tensor, graph.constant(np.full((size, 1), weight)))


def _ending(graph: GraphBuilder, values: str, config: FrontEndConfig, n_frames: int) -> str:
    """Nodes from coefficients [n, n_frames, n_mfcc] to features.

    A clip has a fixed number of frames, so each filter and mean along time is a product with a constant matrix.
    """
    if not config.later_steps:
        return _formatted(graph, values, config)
    dust = graph.op("Mul", _largest(graph, graph.op("Abs", values)), graph.constant(rounding_dust(config)))
    if config.cmvn_after_deltas:
        values = _standardised(graph, _with_deltas(graph, values, config, n_frames), dust, config, n_frames)
    else:
        values = _with_deltas(graph, _standardised(graph, values, dust, config, n_frames), config, n_frames)
    if config.unit_range:
        values = graph.op("Add", values, _largest(graph, graph.op("Neg", values)))
        values = _divided(graph, values, _largest(graph, values), dust, 0)
    return _formatted(graph, values, config)


def _largest(graph: GraphBuilder, tensor: str) -> str:
    """[n, 1, 1]: each clip's largest value."""
    return graph.op("GlobalMaxPool", graph.reshape(tensor, 0, 1, -1))


def _with_deltas(graph: GraphBuilder, values: str, config: FrontEndConfig, n_frames: int) -> str:
    if not config.deltas:
        return values
    filters = np.hsplit(with_deltas(config, np.eye(n_frames)), 1 + config.deltas)[1:]
    return graph.op("Concat", values, *(graph.op("MatMul", graph.constant(each), values) for each in filters), axis=2)


def _standardised(graph: GraphBuilder, values: str, dust: str, config: FrontEndConfig, n_frames: int) -> str:
    if config.cmvn != "none":
        values = _cmvn(graph, values, dust, config, n_frames)
    if config.feature_mean is not None:
        values = graph.op("Sub", values, graph.constant(config.feature_mean))
    return values if config.feature_std is None else graph.op("Div", values, graph.constant(config.feature_std))


def _cmvn(graph: GraphBuilder, values: str, dust: str, config: FrontEndConfig, n_frames: int) -> str:
    pooled = config.cmvn_scope == "all"
    weights = None if pooled else graph.constant(window_means(config, np.eye(n_frames)))

    def mean(tensor: str) -> str:
        if weights is None:
            return graph.op("GlobalAveragePool", graph.reshape(tensor, 0, 1, -1))
        return graph.op("MatMul", weights, tensor)

    # A shift changes no result, and this one leaves exact zeros where float32 sums of silence would leave dust.
    level = _largest(graph, values) if pooled else graph.op("Gather", values, graph.constant([0], np.int32), axis=1)
    values = graph.op("Sub", values, level)
    centred = graph.op("Sub", values, mean(values))
    if config.cmvn == "mean":
        return centred
    source = values if config.cmvn_scope == "sliding_inside" else centred
    means = mean(source)
    variance = graph.op("Sub", mean(graph.op("Mul", source, source)), graph.op("Mul", means, means))
    return _divided(graph, centred, graph.op("Sqrt", graph.op("Relu", variance)), dust, config.cmvn_epsilon)


def _divided(graph: GraphBuilder, values: str, spread: str, dust: str, epsilon: float) -> str:
    quotient = graph.op("Div", values, graph.op("Add", spread, graph.constant(epsilon)))
    return graph.op("Where", graph.op("Greater", spread, dust), quotient, graph.constant(0.0))


def _formatted(graph: GraphBuilder, values: str, config: FrontEndConfig) -> str:
    if config.output_scale != 1 or config.output_offset:
        scaled = graph.op("Mul", values, graph.constant(config.output_scale))
        values = graph.op("Add", scaled, graph.constant(config.output_offset))
    if config.output_step:
        rounding = "Floor" if config.output_rounding == "floor" else "Round"
        values = _in_steps(graph, values, config.output_step, rounding)
    low, high = config.output_min, config.output_max
    if low is not None and high is not None:
        if config.output_overflow == "wrap":
            turns = _in_steps(graph, graph.op("Sub", values, graph.constant(low)), high - low, "Floor")
            return graph.op("Sub", values, turns)
        if config.output_overflow == "top_to_min":
            values = graph.op("Where", graph.op("Less", values, graph.constant(high)), values, graph.constant(low))
    for operator, limit in (("Max", low), ("Min", high)):
        if limit is not None:
            values = graph.op(operator, values, graph.constant(limit))
    return values


def _in_steps(graph: GraphBuilder, values: str, step: float, rounding: str) -> str:
    size = graph.constant(step)
    return graph.op("Mul", graph.op(rounding, graph.op("Div", values, size)), size)
