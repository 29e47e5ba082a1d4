"""kwscope's speed, beside its peers: python -m benchmarks.speed [PART ...]

It needs the `bench` and `test` extras, and Chromium for `dashboard`. Run it on an idle machine.
"""

import argparse
import os

PARTS = ("mfcc", "live", "detect", "latency", "streams", "dashboard", "start")
RELEASED = "f42b3a7"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--streams", type=int, nargs="+", default=[100, 250], help="the loads to try")
    parser.add_argument("--seconds", type=int, default=60, help="of each real-time run; half that for `latency`")
    parser.add_argument(
        "--against", nargs="+", default=[RELEASED], metavar="COMMIT", help="what `start` takes turns with"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    # The libraries read these as they load.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    from benchmarks.speed import dashboard, peers, processes, sockets

    runs = {
        "mfcc": peers.mfcc,
        "live": peers.live,
        "detect": processes.detect,
        "latency": lambda: sockets.latency(options.seconds // 2),
        "streams": lambda: sockets.streams(options.streams, options.seconds),
        "dashboard": lambda: dashboard.measure(options.seconds),
        "start": lambda: processes.start(options.against),
    }
    for part in options.parts or PARTS:
        print(f"\n== {part}", flush=True)
        runs[part]()


if __name__ == "__main__":
    main()
