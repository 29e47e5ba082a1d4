"""An MFCC that shares no code with frontend_dsp, with a knob for each fault: someone else's firmware."""

import numpy as np
import scipy.fft
import scipy.signal

from frontend_dsp import make_config
from service.measure.parity.probes import dump_probe, probe_clips

SETTINGS = {"preset": "tensorflow", "frame_size": 640, "frame_step": 320, "n_mels": 40, "fmin": 20, "fmax": 4000}
CONFIG = make_config({**SETTINGS, "n_mfcc": 10})
SPEECH = dump_probe(16000, 16000)
OTHER_SPEECH = probe_clips(16000, 16000)[0]


def plain_mfcc(audio=SPEECH, **faults):
    """Without `faults`, the features of `CONFIG`."""
    get = faults.get
    size, step, n_fft, bands = get("size", 640), get("step", 320), get("n_fft", 1024), get("bands", 40)
    signal = get("before", lambda samples: samples)(audio.astype(np.float64)) * get("gain", 1)
    signal = scipy.signal.lfilter([1, -get("emphasis", 0)], 1, signal)[get("skip", 0) :]
    frames = np.lib.stride_tricks.sliding_window_view(signal, size)[::step]
    spectrum = np.abs(np.fft.rfft(frames * scipy.signal.get_window(get("window", "hann"), size), n_fft))
    mel = np.log1p(np.fft.rfftfreq(n_fft, 1 / get("rate", 16000)) / 700)
    edges = np.linspace(np.log1p(get("fmin", 20) / 700), np.log1p(get("fmax", 4000) / 700), bands + 2)
    bank = np.array([np.interp(mel, edges[band : band + 3], [0, 1, 0]) for band in range(bands)])
    logs = get("log", lambda energy: np.log(energy + 1e-6))(spectrum ** get("power", 2) @ bank.T)
    cepstrum = scipy.fft.dct(logs, norm=get("norm")) / (1 if get("norm") else np.sqrt(2 * bands))
    if lifter := get("lifter"):
        cepstrum *= 1 + lifter / 2 * np.sin(np.pi * np.arange(bands) / lifter)
    return get("after", lambda values: values)(cepstrum[:, get("kept", slice(10))])


def plain_log_mel(audio=SPEECH):
    """The 40 bands that `plain_mfcc` takes its DCT of."""
    return scipy.fft.idct(plain_mfcc(audio, norm="ortho", kept=slice(None)), norm="ortho")
