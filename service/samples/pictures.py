"""Audio reduced to what a page can draw."""

import numpy as np

from frontend_dsp.arrays import Float32, fit_length
from service.models.keyword_model import KeywordModel
from service.models.windowed import WindowedModel


def envelope(audio: Float32, most_columns: int) -> list[float]:
    """Each column's least and greatest sample, in turn."""
    if not len(audio):
        return []
    starts = np.linspace(0, len(audio), min(most_columns, len(audio)), endpoint=False).astype(int)
    extremes = np.stack([np.minimum.reduceat(audio, starts), np.maximum.reduceat(audio, starts)], axis=1)
    return extremes.astype(float).round(4).ravel().tolist()


def clip_features(model: KeywordModel, audio: Float32, most_frames: int) -> list[list[float]]:
    """[frames, coefficients] over the whole of `audio`, thinned out if there are too many; none without a front end."""
    if not isinstance(model, WindowedModel):
        return []
    padded = fit_length(audio, max(len(audio), 2 * model.spec.frontend.n_fft))
    features = model.front_end.batch(padded[np.newaxis])[0]
    return np.nan_to_num(features[:: -(-len(features) // most_frames)]).astype(float).round(2).tolist()
