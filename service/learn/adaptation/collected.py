"""Where a dataset keeps its noise, and a data folder its samples and talk."""

from pathlib import Path

from service.audio.dataset import NOISE_FOLDER, list_recordings
from service.errors import DatasetError
from service.samples.layout import SAMPLES, TALK_FOLDER, broken_link


def samples_in(data: Path) -> Path:
    if link := broken_link(data):
        raise DatasetError(f"{link} leads to a disk or folder that is not there; connect it")
    if not (data / SAMPLES).is_dir():
        raise DatasetError(f"no samples have been collected in {data}; record some on the dashboard's Collect page")
    return data / SAMPLES


def noise_in(dataset: Path) -> list[Path]:
    return _if_recorded(dataset / NOISE_FOLDER)


def talk_in(data: Path) -> list[Path]:
    return _if_recorded(data / TALK_FOLDER)


def _if_recorded(folder: Path) -> list[Path]:
    return [folder] if folder.is_dir() and list_recordings(folder) else []
