"""What `adapt` gains in noise and on a new word, and what it costs, on speakers that it never heard.

    python benchmarks/adaptation.py SPEECH_COMMANDS TALK [--model M] [--only noise|words] [--with-talk] [--board B]

TALK holds `train` and `validation`. Clips for adapting come from training speakers; validation clips judge.

Noise: 10 clips of each keyword and 30 s of noise. The test mixes another 60 s of that noise into each clip at 0 dB
(RMS over the clip). Babble is all the validation talkers at once; the machine and the music are synthesised here.

Words: 20 clips of one word, and nothing else. The test is a live stream of up to 100 clips by other speakers, of any
split but testing, as in live_accuracy.py. False alarms are counted live, on half of the validation talk.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from frontend_dsp.arrays import Float32
from service.audio.dataset import Clip, draw_clips, list_clips, list_recordings, read_clips
from service.audio.files import encode_wav, read_audio
from service.audio.mixing import noise_cut, rms
from service.board import BoardChoice, open_board
from service.learn.adaptation.adapting import Options, adapt, judged
from service.learn.adaptation.audio_split import gather
from service.learn.adaptation.on_board import BoardTrainer
from service.locations import SHIPPED_MODEL
from service.measure.calibration.detector_trials import DetectorTrials
from service.measure.calibration.recordings import clip_recordings
from service.measure.calibration.scoring import Scored
from service.measure.calibration.streams import Conditions
from service.models.labels import class_of
from service.models.last_layer import SplitModel
from service.models.model import Model, load_model
from service.samples.names import speaker_in

NOISE_SECONDS = 90
BOARD_STEPS = 300
NEW_WORDS = ["bed", "cat", "eight", "five", "happy", "one", "zero"]


def babble(talk: Sequence[Path], rate: int) -> Float32:
    talkers = itertools.groupby(talk, lambda path: path.name.split("-")[0])
    voices = [np.concatenate([read_audio(path, rate) for path in list(paths)[:30]]) for _, paths in talkers]
    return np.sum([np.resize(voice, NOISE_SECONDS * rate) / rms(voice) for voice in voices], axis=0)


def machine(rate: int, rng: np.random.Generator) -> Float32:
    """A throbbing motor whose pitch wanders around 110 Hz, over hiss."""
    seconds = np.arange(NOISE_SECONDS * rate) / rate
    phase = 2 * np.pi * np.cumsum(110 + 2 * np.sin(0.8 * seconds)) / rate
    motor = sum(np.sin((k * phase % (2 * np.pi)).astype(np.float32) + k * k) / k**0.6 for k in range(1, 30))
    return motor * (1 + 0.4 * np.sin(44 * seconds)) + 0.5 * rng.standard_normal(len(seconds))


def music(rate: int, rng: np.random.Generator) -> Float32:
    """Two plucked notes of a major scale, five times a second."""
    seconds, song = np.arange(rate) / rate, np.zeros((NOISE_SECONDS + 1) * rate)
    pitches = 220 * 2 ** (np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16, 19]) / 12)
    notes = [
        sum(np.sin(2 * np.pi * k * hz * seconds) / k for k in range(1, 7)) * np.exp(-4 * seconds) for hz in pitches
    ]
    for start in range(0, NOISE_SECONDS * rate, rate // 5):
        song[start : start + rate] += rng.choice(notes, 2).sum(axis=0)
    return song[: NOISE_SECONDS * rate]


class Trial:
    def __init__(self, args: argparse.Namespace) -> None:
        self.model, self.seed = load_model(args.model), args.seed
        self.rate = self.model.sample_rate
        self.training, self.validation = (list_clips(args.dataset, split) for split in ("training", "validation"))
        self.audio = np.stack([s for _, s in read_clips(self.validation, self.rate, self.model.spec.clip_samples, [])])
        self.quiet = self.features(self.audio)
        self.talk = list_recordings(args.talk / "validation")
        self._test_talk = [read_audio(path, self.rate) for path in self.talk[::2]]
        self.hours = sum(map(len, self._test_talk)) / self.rate / 3600
        self._board = args.board
        self._guard_talk = [args.talk / "train"] if args.with_talk else []

    def features(self, clips: Iterable[Float32]) -> Float32:
        return np.stack([self.model.front_end.clip(clip) for clip in clips])

    def draw(self, word: str, count: int) -> list[Clip]:
        return draw_clips([clip for clip in self.training if clip.word == word], count, self.seed)

    def adapt(self, clips: list[Clip], **audio: Sequence[Path] | Sequence[str]) -> tuple[Model, float]:
        began = time.process_time()
        audio_split = gather(self.model, clips, talk=self._guard_talk, seed=self.seed, **audio)
        if self._board is None:
            return adapt(self.model, audio_split, Options(seed=self.seed), "adapted").model, time.process_time() - began
        split = SplitModel(self.model)
        with open_board(BoardChoice(self._board), self.model) as connection:
            trained = BoardTrainer(connection, split).train(audio_split, 0, BOARD_STEPS, self.seed, lambda losses: None)
        moved = np.abs(trained.layer.stacked - split.layer.stacked).max()
        print(f"the board's weights moved by up to {moved:.2f}, and differ from the host's by {trained.difference:.1e}")
        return judged(split, trained.layer, audio_split, Options(), "adapted").model, time.process_time() - began

    def accuracy(self, model: Model, features: Float32, words: Sequence[str] | None = None) -> float:
        truth = [class_of(clip.word, model.spec.labels) for clip in self.validation]
        counted = [words is None or clip.word in words for clip in self.validation]
        return 100 * float(np.mean((model.scores(features).argmax(axis=1) == truth)[counted]))

    def false_alarms(self, model: Model) -> int:
        return len(Scored(model, self._test_talk).detections(model.spec.detector))

    def caught(self, model: Model, clips: Sequence[Clip], conditions: Conditions) -> float:
        trials = DetectorTrials(model.spec.keywords, clip_recordings(model, clips, conditions, self.seed, []))
        return 100 * trials.run(model.spec.detector).caught / trials.said.total()


def measure_noise(trial: Trial) -> None:
    model, rate, rng = trial.model, trial.rate, np.random.default_rng(trial.seed)
    clips = [clip for word in model.spec.keywords for clip in trial.draw(word, 10)]
    live = draw_clips([clip for clip in trial.validation if clip.word in model.spec.keywords], 200, trial.seed)
    quiet = trial.accuracy(model, trial.quiet)
    noises = {"babble": babble(trial.talk, rate), "machine": machine(rate, rng), "music": music(rate, rng)}
    for name, noise in noises.items():
        recorded, later = np.split((0.05 * noise / rms(noise)).astype(np.float32), [30 * rate])
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "noise.wav").write_bytes(encode_wav(recorded, rate))
            adapted, seconds = trial.adapt(clips, noise=[Path(folder)])
        cuts = (noise_cut([later], len(clip), rng) for clip in trial.audio)
        noisy = trial.features(clip + cut * (rms(clip) / rms(cut)) for clip, cut in zip(trial.audio, cuts, strict=True))
        before, after = trial.accuracy(model, noisy), trial.accuracy(adapted, noisy)
        caught = [trial.caught(version, live, Conditions([later], snr_db=0)) for version in (model, adapted)]
        print(
            f"{name}: {before:.1f}% -> {after:.1f}%, gain {after - before:+.1f} (target "
            f"{min(5, (quiet - before) / 5):.1f}); quiet {trial.accuracy(adapted, trial.quiet) - quiet:+.1f}; "
            f"caught live {caught[0]:.0f}% -> {caught[1]:.0f}% at threshold {adapted.spec.detector.threshold}; "
            f"{trial.false_alarms(adapted)} false alarms; {seconds:.1f} s of CPU"
        )


def measure_words(trial: Trial, words: Sequence[str]) -> None:
    keywords = trial.model.spec.keywords
    old = trial.accuracy(trial.model, trial.quiet, keywords)
    for word in words:
        clips = trial.draw(word, 20)
        adapted, seconds = trial.adapt(clips, new_words=[word])
        heard = {speaker_in(clip.path.name) for clip in clips}
        others = [
            c for c in trial.training + trial.validation if c.word == word and speaker_in(c.path.name) not in heard
        ]
        others = draw_clips(others, 100, trial.seed)
        print(
            f"{word}: caught {trial.caught(adapted, others, Conditions()):.0f}% of {len(others)}; old words "
            f"{trial.accuracy(adapted, trial.quiet, keywords) - old:+.2f}; {trial.false_alarms(adapted)} false alarms; "
            f"{seconds:.1f} s of CPU"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("talk", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--only", choices=["noise", "words"])
    parser.add_argument("--words", nargs="+", default=NEW_WORDS)
    parser.add_argument("--with-talk", action="store_true", help="give adapt the training talk as well")
    parser.add_argument("--board", help="train on this board, for noise only, and compare its weights")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    trial = Trial(args)
    print(
        f"{trial.model.name}: {trial.accuracy(trial.model, trial.quiet):.1f}% of {len(trial.validation)} in quiet; "
        f"{trial.false_alarms(trial.model)} false alarms in {trial.hours:.2f} h of talk"
    )
    if args.only != "words":
        measure_noise(trial)
    if args.only != "noise" and args.board is None:
        measure_words(trial, args.words)


if __name__ == "__main__":
    main()
