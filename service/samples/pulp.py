"""Exports for ETH's kws-on-pulp: its PyTorch training, and the utterances that the ODDA firmware adapts on.

The training loader globs `*/*.wav`, ignores list files, splits by the hash of each name, assumes 16 kHz, stops unless
it finds all ten words, and draws a second of noise from files that must be longer than that.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from frontend_dsp import AudioError
from frontend_dsp.export.c_source import c_string
from service.audio.dataset import split_by_name
from service.audio.files import AudioFile
from service.errors import DatasetError
from service.models.labels import SILENCE, UNKNOWN, role_of
from service.samples import manifests
from service.samples.archive import File
from service.samples.export_plan import Contents, Export, ExportOptions, Names, stem_of
from service.samples.manifests import Entry
from service.samples.names import MARKER, name_key, number_in, portable
from service.samples.sample import NOISE, TALK, Sample
from service.samples.store import SampleStore
from service.wording import counted

RATE = 16000
WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
"""In the firmware's order, from class 2."""
_FIRST_CLASS = 2
_TRAINING_EACH = 10
WAV_FOLDER = "wavsrc"


def training_set(store: SampleStore, samples: list[Sample], splits: dict[int, str], options: ExportOptions) -> Export:
    merged = _merged_files(options.merge) if options.merge else {}
    names, entries, left_out = Names(merged), list[Entry](), Counter[str]()
    for sample in samples:
        word = name_key(sample.label)
        if word == TALK:
            left_out["of talk"] += 1
        elif role_of(word) == SILENCE:
            # The loader makes its own silence from noise, and would take a folder of it for an unknown word.
            if sample.seconds * RATE > RATE + 0.5:
                entries.append((names.free(f"{NOISE}/{stem_of(sample)}"), sample, ""))
            else:
                left_out["of no more than a second of noise or silence"] += 1
        else:
            folder, split = UNKNOWN if role_of(word) else portable(word), splits[sample.id]
            stem = f"{folder}/{_hashing_to(split, sample.speaker)}{MARKER}{number_in(sample.file_name) or 0}"
            copies = options.repeat if split == "training" else 1
            entries += [(names.free(f"{stem}_r{n}" if n else stem), sample, split) for n in range(copies)]
    _check_loadable([*merged, *(path for path, _, _ in entries)])
    listed = [(path, split_by_name(path.partition("/")[2])) for path in merged if not path.startswith(f"{NOISE}/")]

    def files(contents: Contents) -> Iterator[File]:
        yield from merged.items()
        yield from contents.files(RATE)
        yield from manifests.list_files([*listed, *((path, split) for path, _, split in contents.entries)])

    warnings = [f"this format leaves out {counted(count, 'recording')} {what}" for what, count in left_out.items()]
    return Export(entries, files(Contents(store, entries, options)), warnings, len(merged))


def on_device_set(store: SampleStore, samples: list[Sample], options: ExportOptions) -> Export:
    """Ten training utterances and one test utterance of each word, with the two headers that name them."""
    by_word: defaultdict[str, dict[str, Sample]] = defaultdict(dict)
    # Sound, confirmed and recent clips are chosen first.
    for sample in sorted(samples, key=lambda one: (bool(one.flags), one.labelled_by == "model", -one.recorded)):
        by_word[name_key(sample.label)].setdefault(sample.digest, sample)
    if short := [f"{word} ({len(by_word[word])})" for word in WORDS if len(by_word[word]) <= _TRAINING_EACH]:
        raise DatasetError(
            f"ODDA's set needs {_TRAINING_EACH + 1} different clips of each of its ten words, and these have fewer: "
            f"{', '.join(short)}; record more with 'kwscope samples record'"
        )
    names, entries = Names(), list[Entry]()
    for word in WORDS:
        clips = list(by_word[word].values())
        test = next((clip for clip in clips if clip.split != "training" and not clip.flags), clips[0])
        training = [clip for clip in clips if clip is not test][:_TRAINING_EACH]
        for number, clip in enumerate([*training, test]):
            split = "testing" if clip is test else "training"
            entries.append((names.free(f"{WAV_FOLDER}/{word}_{split}_{number % _TRAINING_EACH}"), clip, split))
    headers = _headers(entries, options.destination)
    flagged = sum(bool(clip.flags) for _, clip, _ in entries)
    warnings = [f"{flagged} flagged clips were needed to fill the set"] * bool(flagged)
    noises = [noise for noise in by_word[NOISE].values() if noise.seconds >= 1]
    entries += [(f"{WAV_FOLDER}/noise.wav", noise, "") for noise in noises[:1]]
    files = Contents(store, entries, options).files(RATE, length=RATE)
    return Export(entries, itertools.chain(files, headers), warnings)


def _hashing_to(split: str, speaker: str) -> str:
    """The speaker's name, with a suffix if the loader would otherwise put it in another split."""
    candidates = itertools.chain([portable(speaker)], (f"{portable(speaker)}-{n}" for n in itertools.count(1)))
    return next(name for name in candidates if split_by_name(name) == split)


def _merged_files(root: Path) -> dict[str, Path]:
    paths = {path.relative_to(root).as_posix(): path for path in sorted(root.glob("*/*.wav"))}
    files = {name: path for name, path in paths.items() if not any(part[0] == "." for part in name.split("/"))}
    if not files:
        raise DatasetError(f"{root} holds no <word>/<clip>.wav; --merge takes an unpacked Speech Commands folder")
    for path in (path for name, path in files.items() if name.startswith(f"{NOISE}/")):
        try:
            with AudioFile(path) as noise:
                if (noise.length or 0) <= RATE:
                    raise AudioError(f"{path} is no longer than a second")
        except AudioError as error:
            raise DatasetError(f"{error}; the upstream loader would stop on it, so take it out of {root}") from None
    return files


def _check_loadable(paths: list[str]) -> None:
    found = [(folder.lower(), name) for folder, _, name in (path.partition("/") for path in paths)]
    folders, fix = {folder for folder, _ in found}, "or add Speech Commands with --merge DIR"
    if absent := [word for word in WORDS if word not in folders]:
        raise DatasetError(
            f"the upstream loader needs all ten words, and {', '.join(absent)} have no clips; record them, {fix}"
        )
    if NOISE not in folders:
        raise DatasetError(f"the upstream loader needs background noise longer than a second; record some, {fix}")
    if not any(folder in WORDS and split_by_name(name) == "training" for folder, name in found):
        raise DatasetError(f"no clip would be in the upstream loader's training split; use --split-by clip, {fix}")


def _headers(entries: list[Entry], destination: Path | None) -> list[File]:
    """The firmware opens these paths on the host, so they are absolute where the place is known."""
    prefix = f"{destination.as_posix()}/" if destination else ""
    width = max(100, *(len((prefix + path).encode(errors="replace")) + 1 for path, _, _ in entries))

    def array(name: str, rows: int, split: str, words: tuple[str, ...]) -> str:
        paths = [path for path, clip, its_split in entries if its_split == split and name_key(clip.label) in words]
        items = "".join(f"    {c_string(prefix + path)},\n" for path in paths) or '    "",\n'
        return f"char {name}[{rows}][{width}] = {{\n{items}}};\n"

    classes = [()] * _FIRST_CLASS + [(word,) for word in WORDS]
    bodies = {
        "utterances": "".join(array(f"class_{n}", _TRAINING_EACH, "training", word) for n, word in enumerate(classes)),
        "tinytest": array("tinytestutter", len(WORDS), "testing", WORDS),
    }
    return [
        (f"{name}.h", f"/* Written by kwscope. */\n#pragma once\n\n{body}".encode()) for name, body in bodies.items()
    ]
