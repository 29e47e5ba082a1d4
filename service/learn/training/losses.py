"""What training minimises."""

import torch

_LABEL_SMOOTHING = 0.01


def window_loss(logits: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    """Both are [examples, windows, classes]. Where `answers` marks several classes, any share among them is right."""
    logs = torch.log_softmax(logits, dim=-1)
    right = torch.logsumexp(logs.masked_fill(~answers, -torch.inf), dim=-1)
    return -torch.lerp(right.mean(), logs.mean(), _LABEL_SMOOTHING)
