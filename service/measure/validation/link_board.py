"""A board with the kwscope link as the target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from frontend_dsp.arrays import Float32
from mcu_bridge import Connection, Mode, Output, Refused, Results
from mcu_bridge.protocol import Scores
from service.board import differences
from service.measure.validation.examples import Examples
from service.measure.validation.target import Answers, Sent, TargetOptions, ValidationError, stacked
from service.models.windowed import WindowedModel
from service.progress import track


class LinkBoard:
    def __init__(self, connection: Connection, host: WindowedModel, options: TargetOptions) -> None:
        self._connection, self._host, self._options = connection, host, options
        self._hello = hello = connection.wait_for_hello()
        self._dtype = np.dtype(np.dtype(hello.input_format.dtype).name)
        if Output.SCORES not in hello.outputs or not hello.modes & (Mode.CLIP | Mode.TENSOR):
            raise Refused("the board runs no network on the host's data; give its kws_board an infer callback")

    def takes(self, tensor: NDArray[Any]) -> bool:
        """Whether the host's input tensors can be sent to it."""
        fits = Mode.TENSOR in self._hello.modes and self._hello.input_size == tensor.size
        return fits and self._options.can_feed(self._host, self._dtype)

    def ask(self, examples: Examples, send: Sent | None) -> Answers:
        """By default the board gets audio where it can, so that its front end is tested too."""
        hello, hear = self._hello, examples.hear
        send = send or ("audio" if hear and Mode.CLIP in hello.modes else "tensors")
        if send == "audio" and Mode.CLIP not in hello.modes:
            raise ValidationError("the board takes input tensors and no audio; leave out --send audio")
        results = []
        for index in track(range(len(examples)), "Asking the board"):
            if send == "tensors":
                results.append(self._run_tensor(examples.tensors[index], Output.SCORES))
            elif hear:
                audio = hear(index, hello.sample_rate, hello.clip_samples or self._host.spec.clip_samples)
                results.append(self._connection.run_clip(audio, Output.SCORES))
            else:
                raise ValidationError("a file of tensors holds no audio; leave out --send audio")
        return self._answers(results, send)

    def look_inside(self, tensors: NDArray[Any]) -> tuple[Answers, Float32 | None]:
        """The network's answers to the host's own tensors, with its embeddings if it sends them."""
        embedding = self._hello.outputs & Output.EMBEDDING
        results = [self._run_tensor(tensor, Output.SCORES | embedding) for tensor in tensors]
        embeddings = stacked([result.tensors[Output.EMBEDDING].ravel() for result in results]) if embedding else None
        return self._answers(results, "tensors"), embeddings

    def _run_tensor(self, tensor: NDArray[Any], outputs: Output) -> Results:
        return self._connection.run_tensor(self._options.feed(tensor, self._host, self._dtype), outputs)

    def _answers(self, results: list[Results], sent: Sent) -> Answers:
        hello = self._hello
        scores: list[Scores] = [result.scores for result in results if result.scores]
        outputs = stacked([one.values.real for one in scores])
        timings = {
            "feature_cycles": [one.feature_cycles for one in scores],
            "inference_cycles": [one.inference_cycles for one in scores],
        }
        facts = {"firmware": hello.firmware, "model": hello.model_name, "virtual": hello.virtual}
        return Answers(
            hello.name or self._connection.settings.address,
            self._options.labels(outputs.shape[1], self._host, hello.labels),
            outputs,
            "logits" if scores[0].are_logits else "probabilities",
            sent,
            {name: counts for name, counts in timings.items() if any(counts)},
            facts | {"clock_hz": hello.clock_hz or None, "crc_errors": self._connection.counters.crc_errors},
            tuple(str(found) for found in differences(hello, self._host) if found.key not in ("labels", "label_order")),
        )
