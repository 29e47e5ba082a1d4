"""A second runtime in one module: a linear layer on a window of features, kept in an .npz file."""

import io

import numpy as np

from service.models.spec import ModelSpec
from service.models.windowed import WindowedModel

SUFFIX = ".npz"


class LinearRuntime:
    provider = "numpy"
    input_dtype = np.dtype(np.float32)

    def __init__(self, data):
        self._weights = np.load(io.BytesIO(data))["weights"]
        self.input_shape = (None, len(self._weights))

    def run(self, tensor):
        return tensor @ self._weights


class LinearModel(WindowedModel):
    @staticmethod
    def open_network(data):
        return LinearRuntime(data)


def load(path, provider=None):
    data = path.read_bytes()
    return LinearModel(path.name, data, ModelSpec.from_json(str(np.load(io.BytesIO(data))["spec"])))
