"""CMSIS-DSP's own fixed-point MFCC, through the cmsisdsp package, with tables from its own generators."""

import numpy as np
from scipy.signal import get_window

from tests.rigs.needs import library


def cmsis_mfcc(config, pcm, bits):
    """The kernel's integers [frames, n_mfcc] for int16 `pcm`: Q8.7 for 15 bits, Q8.23 for 31."""
    cmsisdsp, datatype, mfcc = map(library, ("cmsisdsp", "cmsisdsp.datatype", "cmsisdsp.mfcc"))
    kind, size = getattr(datatype, f"Q{bits}"), config.n_fft
    window = datatype.convert(np.pad(get_window("hamming", config.frame_size), (0, size - config.frame_size)), kind)
    lengths, firsts, weights = mfcc.melFilterMatrix(
        kind, config.fmin, config.fmax, config.n_mels, config.sample_rate, size
    )
    dct = mfcc.dctMatrix(kind, config.n_mfcc, config.n_mels)
    instance = getattr(cmsisdsp, f"arm_mfcc_instance_q{bits}")()
    initialise, run = getattr(cmsisdsp, f"arm_mfcc_init_q{bits}"), getattr(cmsisdsp, f"arm_mfcc_q{bits}")
    assert initialise(instance, size, config.n_mels, config.n_mfcc, dct, firsts, lengths, weights, window) == 0
    samples = pcm if bits == 15 else pcm.astype(np.int32) << 16
    rows = []
    for start in range(0, len(pcm) - config.frame_size + 1, config.frame_step):
        frame = np.pad(samples[start : start + config.frame_size], (0, size - config.frame_size))
        status, row = run(instance, frame, np.zeros(2 * size, np.int32))
        assert status == 0
        rows.append(row)
    return np.array(rows)
