"""frontend_dsp as a library: its names, what it loads, and its manual."""

import re
import subprocess
import sys

import frontend_dsp
from frontend_dsp.config.file_keys import FILE_KEYS
from tests.rigs.needs import ROOT

PUBLIC = """
    PRESETS AudioError ConfigError FeatureStream FrontEnd FrontEndConfig KwscopeError Resampler Stages WindowStream
    Windows board_caveats board_front_end load_config make_config resample
"""


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_public_names_exist_and_are_documented():
    assert sorted(frontend_dsp.__all__) == sorted(PUBLIC.split())
    for name in frontend_dsp.__all__:
        assert hasattr(frontend_dsp, name)
        assert f"`{name}" in page("library.md")


def test_importing_it_loads_no_server_serial_or_onnx_code():
    code = "import sys, frontend_dsp; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    packages = {name.split(".")[0] for name in loaded.split()}
    assert "frontend_dsp" in packages
    unwanted = "service mcu_bridge fastapi starlette uvicorn websockets pydantic serial onnx onnxruntime torch typer"
    assert packages.isdisjoint(unwanted.split())


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"```python\n(.*?)```", page("library.md"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def reference_rows():
    return (page("config.md") + page("microfrontend.md")).splitlines()


def test_the_reference_has_a_row_for_every_key_and_preset():
    listed = {name for row in reference_rows() for name in first_cell_names(row)}
    assert {*FILE_KEYS, *frontend_dsp.PRESETS} - listed == set()


def test_the_reference_lists_every_choice():
    rows = reference_rows()
    for name, key in FILE_KEYS.items():
        described = "".join(row for row in rows if name in first_cell_names(row))
        if name not in ("preset", "window"):
            assert [choice for choice in key.choices if f"`{str(choice).lower()}`" not in described] == [], name


def first_cell_names(row):
    return re.findall(r"`(\w+)`", row.split("|")[1]) if row.startswith("|") else []
