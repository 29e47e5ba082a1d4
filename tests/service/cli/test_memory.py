from unittest.mock import Mock

import pytest

from service.cli import main


def test_running_out_of_memory_is_one_clear_message(monkeypatch, capsys):
    monkeypatch.setattr(main, "_needed_for", Mock(side_effect=MemoryError))
    with pytest.raises(SystemExit, match="2"):
        main.main()
    assert "not enough memory" in capsys.readouterr().err
