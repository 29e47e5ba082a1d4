import json
import subprocess

import numpy as np
import pytest

from frontend_dsp import load_config
from frontend_dsp.arrays import as_samples, to_int16
from frontend_dsp.frontend import FrontEnd
from service.locations import SHIPPED_CONFIG
from service.samples.sample import Selection
from service.samples.store import SampleStore
from tests.rigs.command import COMMAND, environment, kwscope
from tests.rigs.sample_audio import files_below, new, pcm_of, spoken_yes, take_of, wav, word


def samples(*arguments, data, **options):
    return json.loads(kwscope("samples", *arguments, "--data", data, "--json", **options).stdout)


@pytest.mark.slow
@pytest.mark.parametrize("baud", [921600, 230400], ids=["streamed", "clip by clip"])
def test_a_board_recording_is_exactly_what_the_board_sent(tmp_path, baud):
    heard = take_of([0.6, 1.9], 2.6)
    (tmp_path / "room.wav").write_bytes(wav(heard))
    board = ["--board", "virtual", "--baud", baud, "--virtual-mic", tmp_path / "room.wav", "--board-features"]
    result = samples("record", "Grüß Gott", "--count", 1, "--noise", 2, "--gain", 12, *board, data=tmp_path)
    assert [one["label"] for one in result["samples"]][:2] == ["Grüß Gott", "_background_noise_"]
    for sample in result["samples"]:
        assert (sample["source"], sample["gain_db"]) == ("board", 0)
        assert pcm_of(tmp_path / sample["path"]).tobytes() in to_int16(np.tile(heard, 3)).tobytes()
    store = SampleStore(tmp_path)
    [clip] = store.find(Selection(label="grüß gott"))
    on_host = FrontEnd(load_config(SHIPPED_CONFIG)).batch(as_samples(pcm_of(tmp_path / clip.path))[None])[0]
    assert store.board_features(clip) == pytest.approx(on_host, abs=0.01)


def test_import_list_remove_restore_export_and_evaluate(tmp_path):
    SampleStore(tmp_path / "theirs").add([new(audio=spoken_yes()), new("打开", "bo")])
    data = tmp_path / "data"
    assert samples("import", tmp_path / "theirs" / "samples", data=data)["labels"] == {"yes": 1, "打开": 1}
    assert len(samples("remove", "--speaker", "BO", data=data)["ids"]) == 1
    assert json.loads(kwscope("evaluate", data / "samples", "--json").stdout)["clips"] == 1
    samples("restore", data=data)
    listing = kwscope("samples", "list", "--data", data)
    assert "samples/打开/bo_nohash_0.wav" in listing.stdout and "too few speakers" in listing.stderr
    samples("remove", "--speaker", "bo", "--forever", data=data)
    assert files_below(data) == ["catalogue.sqlite", "last_id.json", "samples/yes/ana_nohash_0.wav"]
    assert samples("export", tmp_path / "out", data=data)["samples"] == 1
    assert json.loads(kwscope("evaluate", tmp_path / "out", "--json").stdout)["accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["remove"], "say which samples"),
        (["list", "--flag", "nice"], "--flag"),
        (["export", "data/samples/out"], "would become part of it"),
        (["export", "out", "--repeat", "2"], "belong to --format pulp"),
        (["import", "data/samples"], "found without import"),
        (["import", "nowhere"], "cannot read"),
        (["record", "../x", "--source", "demo"], "cannot be a file name"),
    ],
)
def test_bad_usage(tmp_path, arguments, message):
    SampleStore(tmp_path / "data").add([new()])
    assert message in kwscope("samples", *arguments, "--data", "data", status=2, cwd=tmp_path).stderr


def test_a_misspelt_split_or_folder_is_not_an_empty_list(tmp_path):
    assert "training" in kwscope("samples", "list", "--split", "trian", "--data", tmp_path, status=2).stderr
    (tmp_path / "notes.txt").touch()
    assert "is a file" in kwscope("samples", "list", "--data", tmp_path / "notes.txt", status=2).stderr


@pytest.mark.slow
def test_watch_stores_each_version_of_one_file(tmp_path):
    (folder := tmp_path / "build").mkdir()
    command = [*COMMAND, "samples", "import", "--watch", folder, "--count", "2", "--data", tmp_path, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        try:
            for audio in (word(), spoken_yes()):
                with (folder / "utter.wav").open("wb", buffering=0) as file:
                    file.writelines([wav(audio)[:1000], wav(audio)[1000:]])
                sample = json.loads(process.stdout.readline())
                assert np.array_equal(pcm_of(tmp_path / sample["path"]), to_int16(audio))
            assert (sample["label"], sample["labelled_by"], process.wait(60)) == ("yes", "model", 0)
        finally:
            process.kill()
