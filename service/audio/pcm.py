"""Raw interleaved PCM that arrives in pieces of any length."""

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import Float32
from service.audio.channels import mix_down
from service.audio.decoding.bare import MAX_CHANNELS

PCM_FORMATS = {"s16le": "<i2", "f32le": "<f4"}


class PcmDecoder:
    def __init__(self, sample_format: str, channels: int) -> None:
        if sample_format not in PCM_FORMATS:
            raise AudioError(f"format must be {' or '.join(PCM_FORMATS)}")
        if not 1 <= channels <= MAX_CHANNELS:
            raise AudioError(f"channels must be from 1 to {MAX_CHANNELS}")
        self._dtype = np.dtype(PCM_FORMATS[sample_format])
        self._channels = channels
        self.frame_bytes = self._dtype.itemsize * channels
        self._partial_frame = b""

    def push(self, data: bytes) -> Float32:
        """The mono samples that `data` completes."""
        data = self._partial_frame + data
        whole = len(data) - len(data) % self.frame_bytes
        self._partial_frame = data[whole:]
        return mix_down(np.frombuffer(data[:whole], self._dtype).reshape(-1, self._channels))
