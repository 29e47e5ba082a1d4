"""`script/test --fast` leaves out the slow tests, and no package with them."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.rigs.needs import ROOT

pytestmark = pytest.mark.slow


def test_every_package_keeps_a_test_in_the_folder_that_mirrors_it():
    command = [sys.executable, "-m", "pytest", "--fast", "--collect-only", "--quiet"]
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert listing.returncode == 0, listing.stdout
    files = {Path(line.partition("::")[0]) for line in listing.stdout.splitlines() if "::" in line}
    assert Path(__file__).relative_to(ROOT) not in files

    def packages(pattern):
        return {path.parent.relative_to(ROOT) for path in ROOT.glob(f"{pattern}/__init__.py")}

    required = (packages("*") | packages("service/*")) - {Path("tests"), Path("benchmarks"), Path("fuzz")}
    assert {Path("kwscope"), Path("mcu_bridge"), Path("frontend_dsp"), Path("service/live")} <= required
    # A smaller package may be tested from its parent's folder instead.
    required |= {inner for outer in required for inner in packages(f"{outer}/**") if (ROOT / "tests" / inner).is_dir()}
    reached = {folder for file in files for folder in file.relative_to("tests").parents}
    assert required - reached == set()
