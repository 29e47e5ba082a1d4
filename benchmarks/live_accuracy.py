"""How a model does as a live detector: keywords caught, delay, and false alarms on ordinary talk.

    python benchmarks/live_accuracy.py SPEECH_COMMANDS TALK [--model M] [--threshold T ...] [--quick]

The keyword stream is every validation keyword clip in seeded order, 2.5 s apart, over white noise at -60 dBFS.
A catch is the right label between the clip's start and 1 s after its end; any other event is a false alarm.
A word ends with its last 10 ms that come within 20 dB of its loudest. The stream is also heard 20 dB quieter, and
with cuts of the dataset's background noises 10 dB below each clip's RMS.
"""

import argparse
from pathlib import Path

from service.audio.dataset import NOISE_FOLDER, list_clips, list_recordings
from service.audio.files import read_audio
from service.locations import SHIPPED_MODEL
from service.measure.calibration.detector_trials import DetectorTrials
from service.measure.calibration.recordings import clip_recordings, talk_recordings
from service.measure.calibration.streams import Conditions
from service.measure.calibration.summary import figures
from service.models.model import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("talk", type=Path)
    parser.add_argument("--model", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--threshold", type=float, nargs="*", default=[])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="leave out the quieter and the noisy stream")
    args = parser.parse_args()

    model = load_model(args.model)
    keywords = model.spec.keywords
    clips = [clip for clip in list_clips(args.dataset, "validation") if clip.word in keywords]
    trials = DetectorTrials(
        keywords, clip_recordings(model, clips, Conditions(), args.seed, []) + talk_recordings(model, [args.talk], [])
    )
    harder = {}
    if not args.quick:
        noises = [read_audio(path, model.sample_rate) for path in list_recordings(args.dataset / NOISE_FOLDER)]
        conditions = {"20 dB quieter": Conditions(gain_db=-20), "at 10 dB SNR": Conditions(noises, snr_db=10)}
        harder = {
            name: DetectorTrials(keywords, clip_recordings(model, clips, how, args.seed, []))
            for name, how in conditions.items()
        }

    print(f"{trials.said.total()} keywords; {trials.hours:.2f} h of talk; 95% intervals in brackets")
    default = model.spec.detector
    thresholds = {f"{value:g}": default.with_threshold(value) for value in args.threshold}
    for name, settings in {"default": default, **thresholds}.items():
        plain = figures(trials, trials.run(settings))
        (least_missed, most_missed), (fewest, most) = plain["miss_interval"], plain["false_alarm_interval"]
        print(
            f"threshold {name}: caught {1 - plain['miss_rate']:.1%} [{1 - most_missed:.1%}, {1 - least_missed:.1%}], "
            f"{plain['wrong_events']} other events; on talk {plain['false_alarms']} events, "
            f"{plain['false_alarms_per_hour']:.1f} an hour [{fewest:.1f}, {most:.1f}]; "
            f"median delay {plain['median_delay_ms']} ms"
        )
        for condition, other in harder.items():
            missed = figures(other, other.run(settings))["miss_rate"]
            print(
                f"  {condition}: caught {1 - missed:.1%}, {100 * (missed - plain['miss_rate']):+.1f} points of misses"
            )


if __name__ == "__main__":
    main()
