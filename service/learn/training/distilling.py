"""Learning from a larger model's scores, which say how much like each other word an example sounds."""

import torch

from frontend_dsp import FrontEnd, FrontEndConfig
from service.errors import ModelError
from service.models.model import Model

_TEMPERATURE = 2.0
TEACHER_SHARE = 0.6


def check_teacher(teacher: Model, config: FrontEndConfig, clip_samples: int, labels: tuple[str, ...]) -> None:
    """The teacher is given the pupil's own features, so the two must agree on everything but the network."""
    spec = teacher.spec
    agreements = {
        "labels": spec.labels == labels,
        "front end": spec.frontend.to_dict() == config.to_dict(),
        "clip length": spec.clip_samples == clip_samples and spec.frames == FrontEnd(config).frame_count(clip_samples),
        "kind of output": spec.output.kind == "logits",
    }
    if differing := [name for name, agrees in agreements.items() if not agrees]:
        raise ModelError(
            f"the teacher {teacher.name} differs in its {' and '.join(differing)}; "
            "train it with the same --words, --config and --clip-ms"
        )


def distillation_loss(logits: torch.Tensor, teacher_logits: torch.Tensor) -> torch.Tensor:
    softened, wanted = (torch.log_softmax(values / _TEMPERATURE, dim=1) for values in (logits, teacher_logits))
    return torch.nn.functional.kl_div(softened, wanted, reduction="batchmean", log_target=True) * _TEMPERATURE**2
