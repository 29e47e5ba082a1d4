"""A board as the service sees it: opened for a model, compared with it, and brought up."""

from service.board.differences import Difference, differences, label_order
from service.board.opening import BoardChoice, connect, open_board, virtual_board

__all__ = ["BoardChoice", "Difference", "connect", "differences", "label_order", "open_board", "virtual_board"]
