"""Writes a dataset of synthetic words for `kwscope train --extra`: the ten commands, sound-alikes and others.

The same voices say keywords and other words, so that sounding synthetic tells a model nothing. Needs espeak-ng,
and: pip install piper-tts huggingface_hub soundfile soxr

    python script/make_synthetic_words.py OUT
"""

import io
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 16000
COMMANDS = "yes no up down left right on off stop go"
SOUND_ALIKES = """
yet yeah yell yep guess less mess chess dress bless years use else this nest west yellow yesterday
nose note now new not nor none snow low slow so show though toe oh hello more nope gnome known
cup pup app hub hop hope tap put but us ugh apple upper open supper help
town gown brown dawn done noun round sound doubt dime den damn found drown dance
laugh lift let lest loft theft deft lent leg ledge life leaf last letter level
light night white might bright ride ripe rice rat rate rye why high quite writing
one own in an arm gone John honest onto long lawn upon un and
cough soft awful of odd all often offer office enough golf oft ox
top shop step stock stuff spot start stomp stack drop star store strap stopping
goal goat gold grow glow dough Joe though bow ago good got girl ghost going coat
"""
OTHER_WORDS = """
zero one two three four five six seven eight nine ten eleven twelve twenty hundred first second third
the a you we they he she it that what when where who how here there then well okay thanks please sorry maybe
backward forward follow learn visual next back again before after over under around between
house tree bird dog cat horse fish mouse bed chair table door window water wow happy sad
red green blue black color music play pause volume louder quiet time today morning call answer cancel
model sample signal board demo slide audio speech word voice power memory data result question
Anna Peter Marvin Sheila David Laura Robert Susan Michael Oscar Alexa computer
make take come look see say think want give work move turn walk run read sleep
"""
ACCENTS = ["en-us", "en-us", "en-us-nyc", "en-gb", "en-gb-x-rp", "en-gb-scotland", "en-029"]
VARIANTS = ["m1", "m2", "m3", "m4", "m5", "m6", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt3"]
PIPER_TAKES = {
    "en/en_US/john/medium/en_US-john-medium.onnx": 4,
    "en/en_GB/cori/high/en_GB-cori-high.onnx": 2,
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx": 3,
}
ESPEAK_TAKES = 8
KEYWORD_TAKES_FACTOR = 12

rng = np.random.default_rng(0)
Speaker = Callable[[str], tuple[np.ndarray, int]]


def espeak(text: str) -> tuple[np.ndarray, int]:
    voice = f"{rng.choice(ACCENTS)}+{rng.choice(VARIANTS)}"
    manner = ["-p", str(rng.integers(25, 75)), "-s", str(rng.integers(115, 190))]
    wav = subprocess.run(["espeak-ng", "--stdout", "-v", voice, *manner, text], capture_output=True, check=True).stdout
    return soundfile.read(io.BytesIO(wav))


def piper(name: str) -> Speaker:
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (name, name + ".json")))

    def speak(text: str) -> tuple[np.ndarray, int]:
        chunks = voice.synthesize(text, SynthesisConfig(length_scale=rng.uniform(0.95, 1.35)))
        # Read at another rate, one speaker becomes a taller or a shorter one.
        rate = round(voice.config.sample_rate * rng.uniform(0.88, 1.12))
        return np.concatenate([chunk.audio_float_array for chunk in chunks]), rate

    return speak


def main() -> None:
    output = Path(sys.argv[1])
    others = sorted(set((SOUND_ALIKES + OTHER_WORDS).split()))
    speakers = [(espeak, ESPEAK_TAKES), *((piper(voice), takes) for voice, takes in PIPER_TAKES.items())]
    for number, (speak, takes) in enumerate(speakers):
        for word in COMMANDS.split() * KEYWORD_TAKES_FACTOR * takes + others * takes:
            speech, rate = speak(word + rng.choice([".", "!", "!", ",", "?"]))
            speech = soxr.resample(speech, rate, RATE)
            loud = np.flatnonzero(np.abs(speech) > 0.01 * np.abs(speech).max())
            speech = speech[loud[0] : loud[-1]] * rng.uniform(0.15, 0.7) / np.abs(speech).max()
            if len(speech) < 0.95 * RATE:  # Longer means that the voice babbled on.
                folder = output / word.lower()
                folder.mkdir(parents=True, exist_ok=True)
                clip = np.pad(speech, (RATE - len(speech)) // 2)
                name = f"voice{number}_nohash_{len(list(folder.iterdir()))}.wav"
                soundfile.write(folder / name, clip + rng.normal(0, 10 ** rng.uniform(-4.2, -3), len(clip)), RATE)


if __name__ == "__main__":
    main()
