"""The front end as ONNX nodes. They are plain operators that mean the same at every opset from 11."""

import numpy as np

from frontend_dsp import FrontEnd
from frontend_dsp.config import tables
from frontend_dsp.frontend import LOG_FACTORS, SMALLEST_PEAK
from service.errors import ModelError
from service.models.graph_builder import GraphBuilder


def add_front_end(graph: GraphBuilder, waveform: str, front_end: FrontEnd, clip_samples: int) -> str:
    """Nodes from `waveform` [n, clip_samples] to features [n, frames, coefficients]."""
    config = front_end.config
    if config.imitations:
        raise ModelError(
            f"the front end sets {', '.join(config.imitations)}, which a waveform model does not compute; "
            "use the model as it is, with features from frontend_dsp"
        )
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
    if config.preemphasis and config.preemphasis_scope == "signal":
        previous = graph.op("Gather", signal, graph.constant(np.maximum(positions - 1, 0), np.int32), axis=1)
        signal = graph.op(
            "Sub", signal, graph.op("Mul", previous, graph.constant(config.preemphasis * (positions > 0)))
        )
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


def _largest(graph: GraphBuilder, tensor: str) -> str:
    """[n, 1, 1]: each clip's largest value."""
    return graph.op("GlobalMaxPool", graph.reshape(tensor, 0, 1, -1))
