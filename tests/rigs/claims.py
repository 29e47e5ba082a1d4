"""The test behind each library that the manual claims to match. As a plugin, it lets none of them skip in CI."""

import pytest

from tests.rigs.needs import in_ci

COMPARISONS = {
    "TensorFlow": "tests/frontend_dsp/test_named_libraries.py::test_matches_tensorflow",
    "torchaudio": "tests/frontend_dsp/test_named_libraries.py::test_matches_torchaudio",
    "CMSIS-DSP": "tests/frontend_dsp/test_named_libraries.py::test_matches_cmsis_dsp",
    "librosa": "tests/frontend_dsp/test_presets.py::test_matches_librosa",
    "Kaldi": "tests/frontend_dsp/test_presets.py::test_matches_kaldi",
    "kaldi-native-fbank": "tests/frontend_dsp/test_presets.py::test_matches_kaldi",
    "python_speech_features": "tests/frontend_dsp/test_presets.py::test_matches_python_speech_features",
    "speechpy": "tests/frontend_dsp/test_library_presets.py::test_matches_speechpy",
    "pymicro-features": (
        "tests/frontend_dsp/micro/test_front_end.py::test_full_scale_and_silent_audio_equal_pymicro_features"
    ),
    "CMSIS-DSP in fixed point": (
        "tests/frontend_dsp/cmsis/test_front_end.py::test_loud_quiet_and_extreme_audio_equal_the_kernel_in_every_value"
    ),
}


def _failed_if_skipped(report):
    """`report` is a test's, or that of a whole file."""
    name = report.nodeid.partition("[")[0]
    if report.skipped and in_ci():
        for library, test in COMPARISONS.items():
            if name in (test, test.partition("::")[0]):
                report.outcome = "failed"
                report.longrepr = f"the manual says that features match {library}, yet this skipped: {report.longrepr}"
                vars(report).pop("wasxfail", None)
                break
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))
