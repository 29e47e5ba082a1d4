"""On-site learning: retraining a model's last linear layer, on the host or on a board, without torch."""
