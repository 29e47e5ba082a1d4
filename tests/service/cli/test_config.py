import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from frontend_dsp import PRESETS, load_config, make_config
from frontend_dsp.config.micro_keys import MICRO_KEYS
from frontend_dsp.config.schema import config_schema
from frontend_dsp.config.settings import KEYS
from service.locations import SHIPPED_CONFIG
from tests.rigs.command import kwscope

SHIPPED = json.loads(SHIPPED_CONFIG.read_text())


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Runs `kwscope config ...` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = kwscope("config", *arguments, status=status)
        return SimpleNamespace(status=result.returncode, out=result.stdout, err=result.stderr)

    return run


def saved(name="c.json", **changes):
    Path(name).write_text(json.dumps(SHIPPED | changes))
    return name


def test_check_passes_the_shipped_config_strictly(config):
    result = config("check", SHIPPED_CONFIG, "--strict")
    assert (result.status, result.err) == (0, "")
    assert result.out.startswith("ok: tensorflow, 16 kHz")


def test_check_lists_every_problem(config):
    path = saved(n_dct=10, fmax=9000, win_fun="hanning")
    result = config("check", path, status=1)
    assert result.status == 1
    assert [line.split()[2] for line in result.out.splitlines()] == ["unknown", "fmax", "n_dct"]
    report = json.loads(config("check", path, "--json", status=1).out)
    assert (report["passed"], len(report["problems"])) == (False, 3)


def test_warnings_fail_only_a_strict_check(config):
    path = saved(author="me")
    lenient, strict = config("check", path), config("check", path, "--strict", "--json", status=1)
    assert (lenient.status, strict.status) == (0, 1)
    assert 'warning: c.json: unknown key "author"' in lenient.out
    assert len(json.loads(strict.out)["warnings"]) == 1


@pytest.mark.parametrize("command", ["check", "show", "export"])
@pytest.mark.parametrize(("path", "words"), [("absent.json", "cannot read"), ("notes.txt", "not valid JSON")])
def test_an_unreadable_file_is_bad_input(config, command, path, words):
    Path("notes.txt").write_text("n_fft = 1024")
    result = config(command, path, "--json", status=2)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_show_gives_every_setting_and_the_boards_caveats(config):
    result = config("show", saved(dtype="fix16", n_fft=2048))
    assert {line.split()[1] for line in result.out.splitlines() if line} >= KEYS.keys() - MICRO_KEYS.keys()
    assert "n_fft 2048 is unverified" in result.out


def test_show_prints_json_that_is_the_same_config(config):
    result = config("show", saved(author="me"), "--json")
    assert make_config(json.loads(result.out)) == load_config(SHIPPED_CONFIG)
    assert "warning" in result.err


def test_export_works_without_a_folder_beside_its_input(config):
    result = config("export", saved("MfccConfig.json"))
    assert result.status == 0
    assert {path.name for path in Path("kwscope-export").iterdir()} == {"MfccConfig.json", "kws_tables.h"}
    assert "keep the first 10" in result.out
    assert "window_periodic" in result.out.split("cannot reproduce")[1]
    assert config("check", "kwscope-export/MfccConfig.json", "--strict").status == 0


def test_export_never_replaces_its_config(config):
    result = config("export", saved("MfccConfig.json"), "-o", Path.cwd(), status=2)
    assert result.status == 2
    assert "its own input" in result.err
    assert json.loads(Path("MfccConfig.json").read_text()) == SHIPPED
    assert not Path("kws_tables.h").exists()


def test_export_never_replaces_its_filterbank(config):
    np.save("mel_filterbanks.npy", np.eye(40, 512))
    path = saved(mel_filterbanks_file="mel_filterbanks.npy")
    assert config("export", path, "-o", ".", status=2).status == 2
    assert np.load("mel_filterbanks.npy").shape == (40, 512)
    report = json.loads(config("export", path, "-o", "a/b", "--json").out)
    assert [Path(file).is_file() for file in report["files"]] == [True] * 3


def test_export_refuses_a_file_for_its_folder(config):
    result = config("export", saved(), "-o", "c.json", status=2)
    assert result.status == 2
    assert "not a writable folder" in result.err


def test_schema_and_presets(config):
    assert json.loads(config("schema").out) == config_schema()
    assert [line.split()[0] for line in config("presets").out.splitlines()[1:]] == list(PRESETS)
    assert json.loads(config("presets", "--json").out)["kaldi"]["settings"]["win_func"] == "povey"
