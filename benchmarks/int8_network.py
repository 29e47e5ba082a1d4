"""The instructions that an int8 network takes on Cortex-M4F and M0+, beside the estimates that `firmware` prints.

    python -m benchmarks.int8_network [MODEL]                    # self-describing; the shipped one by default
    python -m benchmarks.int8_network --plain 49 10 FILE.tflite    # with its frames and coefficients

It builds int8/ alone with arm-none-eabi-gcc -O2, runs it under QEMU with -icount on seeded rows, and checks its bytes
against the numpy reference. The counts include the scores. They repeat, and are not cycles.
"""

import argparse
import tempfile
from pathlib import Path

from service.firmware.int8.headers import int8_code
from service.firmware.int8.reading import int8_network
from service.locations import SHIPPED_INT8_MODEL
from service.models.formats import open_model_file
from tests.rigs.int8 import CORES, assert_runs_as_the_reference, random_rows
from tests.rigs.int8_graphs import lite_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, nargs="?", default=SHIPPED_INT8_MODEL)
    parser.add_argument("--plain", type=int, nargs=2, metavar=("FRAMES", "COEFFICIENTS"))
    parser.add_argument("--flags", default="", help="Further compiler flags, as in --flags='-Os -DKWS_INT8_DSP=0'.")
    args = parser.parse_args()

    model = lite_model(args.model.read_bytes(), *args.plain) if args.plain else open_model_file(args.model)
    network, hop = int8_network(model), model.spec.hop_frames
    costs, rows = int8_code(network, hop).costs, random_rows(network, hop, 2, spread=4)
    print(f"{costs.multiply_adds:,} multiply-adds a hop; RAM {costs.arena_bytes:,}, flash {costs.flash_bytes:,} bytes")
    for core in CORES:
        with tempfile.TemporaryDirectory() as folder:
            stream, whole = assert_runs_as_the_reference(Path(folder), network, rows, hop, core=core, flags=args.flags)
        estimate = getattr(costs, f"{core}_instructions")
        print(
            f"{core}: {whole.instructions[-1]:,} a window, {stream.instructions[-1]:,} a hop (estimated {estimate:,})"
        )


if __name__ == "__main__":
    main()
