"""The TensorFlow Lite model that judges a window of features."""

from service.models.tflite.network import LiteNetwork
from service.models.windowed import WindowedModel


class LiteModel(WindowedModel):
    """`data` is the .tflite file."""

    network: LiteNetwork

    @staticmethod
    def open_network(data: bytes) -> LiteNetwork:
        return LiteNetwork(data)
