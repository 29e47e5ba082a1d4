"""`parity` with the int8 firmware in fixed point, which says so in its hello."""

import json

import pytest

from service.api.models import as_model
from service.locations import SHIPPED_INT8_MODEL
from tests.rigs.command import kwscope
from tests.rigs.firmware import make, native_compiler, run_native, write_folder

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", ["", " / 20 * 19"], ids=["as written", "with a gain"])
def test_the_verdict_is_true(tmp_path, fault):
    folder = write_folder(tmp_path, as_model(SHIPPED_INT8_MODEL))
    source, product = folder / "features/kws_features_fixed.c", "samples[i] * (int32_t)kws_fe_window[i]"
    assert product in source.read_text()
    source.write_text(source.read_text().replace(product, product + fault))
    make(folder, "native", f"CC={native_compiler()}", "CFLAGS=-O0 -DKWS_FIXED_POINT=1")
    with run_native(folder / "build/native/firmware") as port:
        written = tmp_path / "board.json"
        command = kwscope("parity", "--json", "--board", port, "--write-config", written, status=int(bool(fault)))
    assert json.loads(command.stdout)["match"] == (not fault)
    found = json.loads(written.read_text())
    assert found["dtype"] == "kws_fixed"
    assert found["input_scale"] == pytest.approx(0.95 if fault else 1, rel=0.01)
