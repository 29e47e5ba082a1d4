"""What training minimises."""

import torch

_LABEL_SMOOTHING = 0.01
# Added to the right answer's probability. Some examples are hopeless: a drowned word, a homophone, a wrong label.
# Without a bound on their loss they teach the network to doubt every word.
_FORGIVEN = 0.06


def window_loss(logits: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """Both are [examples, windows, classes]. Where `answers` marks several classes, any share among them is right."""
    logs = torch.log_softmax(logits, dim=-1)
    right = torch.log(((logs.exp() * answers).sum(dim=-1) + _FORGIVEN) / (1 + _FORGIVEN))
    return -torch.lerp(right.mean(), logs.mean(), _LABEL_SMOOTHING)
