"""Raw interleaved PCM that arrives in pieces of any length."""

import numpy as np

from frontend_dsp import AudioError
from frontend_dsp.arrays import INT16_FULL_SCALE, Float32
from service.audio.channels import mix_down
from service.audio.decoding.bare import MAX_CHANNELS

PCM_FORMATS = {"s16le": "<i2", "f32le": "<f4"}
_INT16_STEP = np.array(1 / INT16_FULL_SCALE, np.float32)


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
        """The mono samples that `data` completes. If they are refused, it is as if `data` had not come."""
        data = self._partial_frame + data
        whole = len(data) - len(data) % self.frame_bytes
        values = np.frombuffer(data[:whole], self._dtype)
        if self.frame_bytes == 2:  # 16-bit mono needs neither mixing nor a check.
            samples = values.astype(np.float32)
            samples *= _INT16_STEP
        else:
            samples = mix_down(values.reshape(-1, self._channels))
        self._partial_frame = data[whole:]
        return samples
