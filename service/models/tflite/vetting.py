"""Whether a TensorFlow Lite file can be run here, and with which kernels; or why not."""

import hashlib
import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

from service.errors import ModelError
from service.models.runtime import MAX_TENSOR_BYTES, TOO_SLOW, TRIAL_SECONDS, check_tensor_size

_TRIAL = Path(__file__).with_name("trial.py")
_OPERATOR = re.compile(r"unresolved custom op: (.+?)\.?\s|builtin opcode '(\w+)'|Node number \d+ \((Flex\w+)\)")
_COMPILERS = {"ethos-u": "Arm's Vela", "edgetpu-custom-op": "the Edge TPU compiler", "NeutronGraph": "NXP's Neutron"}
_DAMAGED = "it is damaged or cut short; copy or export it again"
_passed: dict[tuple[bytes, tuple[int, ...] | None], str] = {}


def require_runtime(subject: str = "it", on_intel_mac: str = "convert the model to ONNX with tf2onnx") -> None:
    if importlib.util.find_spec("ai_edge_litert") is None:
        raise ModelError(
            f"{subject} is TensorFlow Lite, whose runtime is not installed; run 'pip install ai-edge-litert', which is "
            f'kwscope\'s extra "tflite". An Intel Mac has none: there, {on_intel_mac}'
        )


def vetted_kernels(data: bytes, shape: tuple[int, ...] | None = None) -> str:
    """The name of an `OpResolverType` that has run `data`, on an input of `shape` if its own is free."""
    require_runtime()
    key = hashlib.sha256(data).digest(), shape
    if key not in _passed:
        _passed[key] = _try_in_a_child(data, shape)
    return _passed[key]


def _try_in_a_child(data: bytes, shape: tuple[int, ...] | None) -> str:
    settings = json.dumps({"shape": shape, "seconds": TRIAL_SECONDS, "most_bytes": MAX_TENSOR_BYTES})
    child = subprocess.run([sys.executable, "-P", _TRIAL, settings], input=data, capture_output=True, check=False)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip()
        if re.search(r"^(ImportError|ModuleNotFoundError)", said, re.MULTILINE):
            raise ModelError(f"ai-edge-litert does not load ({said.splitlines()[-1][:200]}); install it again")
        raise ModelError(f"TensorFlow Lite crashes on it, so {_DAMAGED}")
    result = json.loads(child.stdout.splitlines()[-1])
    if "too_slow" in result:
        raise ModelError(TOO_SLOW)
    if "too_large" in result:
        name, sizes = result["too_large"]
        check_tensor_size(name, sizes, item_bytes=4)
    if "kernels" not in result:
        raise ModelError(_refusal(" ".join(result["error"].split())))
    return str(result["kernels"])


def _refusal(error: str) -> str:
    if not (found := _OPERATOR.search(error + " ")):
        return f"TensorFlow Lite cannot run it ({error[:300].rstrip('.')}); {_DAMAGED}"
    operator = next(filter(None, found.groups()))[:60]
    if operator in _COMPILERS:
        return (
            f'it was compiled by {_COMPILERS[operator]} into the operator "{operator}", which only that hardware '
            "runs; use the .tflite that went into the compiler"
        )
    if found[2]:
        return f'its operator "{operator}" is newer than this TensorFlow Lite; upgrade ai-edge-litert'
    return f'it needs the custom operator "{operator}", which TensorFlow Lite lacks; export it without'
