"""A network's file, ONNX or TensorFlow Lite, open and ready to be tried under any description."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from frontend_dsp import FrontEndConfig
from service.convert.importing import integer_exports
from service.convert.importing.input_fit import Fit, fit_input, fit_stream
from service.models import files, graph
from service.models.conversions import input_quantisation
from service.models.kinds import on_features
from service.models.network import Network
from service.models.runtime import BatchedNetwork, Quantisation
from service.models.shapes import example_shape
from service.models.spec import InputSpec, Layout, ModelSpec, StatefulSpec, checked
from service.models.stateful import frames_in_a_call, last_scores
from service.models.tflite.c_array import is_tflite
from service.models.tflite.network import OUTPUT_KEY
from service.models.windowed import WindowedModel
from service.models.wiring import STATES_KEY

# Half a second and more, in steps of 50 ms: flat features seldom have such a count.
_FEWEST_SAMPLES, _ROUND_SAMPLES = 8000, 800
_SHORTEST_WINDOW_SECONDS = 0.5


class PlainGraph:
    def __init__(
        self,
        path: Path,
        provider: str | None = None,
        output: str | None = None,
        *,
        states: Sequence[str] = (),
        data: bytes | None = None,
    ) -> None:
        """`output` names the one with the scores, and `states` pairs as INPUT=OUTPUT. `data` is the network, where
        `path` holds more than that."""
        self.name = path.name
        self.data = data or files.read_model_file(path)
        self.network: files.AnyNetwork
        wiring = {STATES_KEY: "\n".join(states)} if states else {}
        (self._open_tflite if is_tflite(self.data) else self._open_onnx)(path, provider, output, wiring)
        self.takes_integers = self.network.input_dtype.kind != "f"

    @property
    def looks_like_audio(self) -> bool:
        shape = self.network.input_shape
        sizes = [size for size in shape[1:] if size != 1] or [shape[0] or 1 if shape else 1]
        return len(sizes) == 1 and (not sizes[0] or (sizes[0] >= _FEWEST_SAMPLES and sizes[0] % _ROUND_SAMPLES == 0))

    def _open_onnx(self, path: Path, provider: str | None, output: str | None, wiring: dict[str, str]) -> None:
        proto = graph.read_graph(path, self.data)
        with files.blaming(path):
            if output:
                graph.keep_output(proto, output)
            integer_exports.drop_width_notes(proto)
            if wiring:
                onnx.helper.set_model_props(proto, {entry.key: entry.value for entry in proto.metadata_props} | wiring)
            self.data = proto.SerializeToString()
            network = Network(self.data, provider)
            if not network.has_state and integer_exports.hide_padded_channels(proto, network):
                self.data = proto.SerializeToString()
                network = Network(self.data, provider)
        self.network = network
        self.input_quantisation = graph.input_quantisation(proto, network) if network.input_dtype.kind != "f" else None
        self.output_quantisation = graph.output_quantisation(proto, network.output_name)
        self.ends_in_probabilities = graph.ends_in_probabilities(proto, network.output_name)
        self.is_integer_export = integer_exports.is_integer_export(proto)

    def _open_tflite(self, path: Path, provider: str | None, output: str | None, wiring: dict[str, str]) -> None:
        with files.blaming(path):
            if entries := wiring | ({OUTPUT_KEY: output} if output else {}):
                self.data = files.with_metadata(self.data, entries)
            network = files.open_tflite(self.data, provider)
        self.network = network
        self.input_quantisation, self.output_quantisation = network.input_quantisation, network.output_quantisation
        self.ends_in_probabilities = network.ends_in_probabilities
        self.is_integer_export = False

    def quantisation_for(self, config: FrontEndConfig) -> Quantisation | None:
        """How the graph says that the features of `config` become its integers."""
        return input_quantisation(config, self.input_quantisation, has_state=self.network.has_state)

    def fit(self, config: FrontEndConfig, clip_ms: float | None, layout: Layout | None) -> Fit:
        shape = self.network.input_shape
        if self.network.has_state and self.streams(
            frames_in_a_call(shape, config) * config.frame_step / config.sample_rate
        ):
            return fit_stream(shape, config, clip_ms)
        return fit_input(shape, config, clip_ms, layout)

    def streams(self, seconds_in_a_call: float) -> bool:
        """A recurrent layer on a whole clip has state too, but must start each window afresh."""
        return self.network.has_state and seconds_in_a_call < _SHORTEST_WINDOW_SECONDS

    def count_outputs(self, config: FrontEndConfig, fit: Fit) -> int:
        if fit.step_frames:
            return last_scores(self.network.run(self.network.silence), fit.step_frames).size
        shape = example_shape(self.network.input_shape, fit.frames, config.n_features, fit.layout)
        assert shape is not None
        return BatchedNetwork(self.network, shape).n_outputs

    def model(self, config: FrontEndConfig, fit: Fit, how: InputSpec, labels: tuple[str, ...]) -> WindowedModel:
        """The graph under a description whose output part is still the default."""
        fields = {"frontend": config, "clip_samples": fit.clip_samples, "frames": fit.frames, "notes": fit.notes}
        if fit.step_frames:
            return self.described(
                checked(StatefulSpec, labels=labels, input=how, step_frames=fit.step_frames, **fields)
            )
        return self.described(checked(ModelSpec, labels=labels, input=how, **fields))

    def described(self, spec: ModelSpec) -> WindowedModel:
        return on_features(self.name, self.data, spec, self.network)
