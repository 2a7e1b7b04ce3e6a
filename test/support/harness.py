"""Runs the tools from Python tests, and compares their results with NumPy's."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# The most squared error allowed, relative to the reference's sum of squares, by the narrowest
# float type of a product. "q8" is for quantized activations against the original ones.
ERROR_LIMITS = {"f32": 1e-10, "f16": 1e-6, "bf16": 3e-5, "q8": 5e-4}


def is_on_card():
    return os.environ.get("BQUANT_TEST_DEVICE") == "cuda"


@functools.cache
def get_card_target():
    """The best target of the card that tests run on, or else the H100's."""
    if not is_on_card():
        return "sm_90a"
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    capability = int(subprocess.check_output(query, text=True).split()[0].replace(".", ""))
    return f"sm_{capability}" + "a" * (capability >= 90)


def on(target):
    """The flags that run code for `target`: in the simulator, or on the card if it can and
    BQUANT_TEST_DEVICE says so."""
    if target in ("host", "vulkan"):
        return [f"--device={target}"]
    sibling = {"sm_100a": "sm_103a", "sm_120a": "sm_121a"}.get(target)
    if is_on_card() and target == "sm_80":
        return ["--device=cuda", "--target=compute_80"]
    if is_on_card() and get_card_target() in (target, f"{target}a", sibling):
        return ["--device=cuda", f"--target={sibling if get_card_target() == sibling else target}"]
    return ["--device=sim", f"--target={target}"]


def _finish(command, status):
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == status, f"{words} exited {result.returncode}:\n{result.stderr}"
    # Vulkan's validation layer only prints.
    assert "VUID-" not in result.stdout, f"{words} broke a rule of Vulkan:\n{result.stdout}"
    return result


def run(*command):
    """Runs a tool that must succeed; the result has its `stdout` and `stderr`."""
    return _finish(command, 0)


def expect_refusal(*command, saying):
    """Runs a tool that must exit 1 with `saying`, a text or a list of them, on stderr."""
    stderr = _finish(command, 1).stderr
    for text in [saying] if isinstance(saying, str) else saying:
        assert text in stderr, f"{command} should say {text!r}, but says:\n{stderr}"


def run_kernel(ir, inputs, *flags, results=1, log=None):
    """Runs IR (a Path, or text) in quant-run on arrays; returns its result, or a list of them.

    A quantized operand is one uint8 array for each plane. The list `log` takes the lines printed.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(ir, str):
            (folder / "kernel.mlir").write_text(ir)
            ir = folder / "kernel.mlir"
        command = ["quant-run", ir, *flags]
        for index, array in enumerate(inputs):
            np.save(folder / f"input{index}.npy", array)
            command.append(f"--input={folder}/input{index}.npy")
        outputs = [folder / f"output{index}.npy" for index in range(results)]
        printed = run(*command, *(f"--output={path}" for path in outputs)).stdout
        if log is not None:
            log += printed.splitlines()
        arrays = [np.load(path) for path in outputs]
    return arrays[0] if results == 1 else arrays


def lower_to_kernels(ir, target):
    """The text of a module at stage 4, where a test can plant a fault."""
    passes = [
        "--convert-bquant-to-linalg",
        f"--bquant-select-schedule=target={target}",
        "--bquant-build-kernels",
    ]
    return subprocess.check_output(["quant-opt", *passes], input=ir, text=True)


def expect_fault(ir, inputs, *flags, saying):
    """Like `run_kernel`, where the simulator must stop at a fault."""
    try:
        run_kernel(ir, inputs, "--device=sim", *flags)
    except AssertionError as error:
        assert re.search(saying, str(error)), f"expected {saying!r}, but: {error}"
    else:
        raise AssertionError(f"the simulator missed the fault: {saying}")


def aligned(array):
    """A copy that starts on 256 bytes, as a card's allocations do."""
    memory = np.empty(array.nbytes + 256, np.uint8)
    copy = memory[-memory.ctypes.data % 256 :][: array.nbytes].view(array.dtype)
    copy[:] = array.ravel()
    return copy.reshape(array.shape)


def relative_error(actual, expected):
    """The squared error over the sum of squares of `expected`."""
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    assert np.isfinite(expected).all(), "the reference is not finite"
    return np.square(actual - expected).sum() / max(np.square(expected).sum(), 1e-300)


def assert_close(actual, expected, precision="f32", what="result"):
    """Checks `actual` against the limit for `precision`, a key of ERROR_LIMITS."""
    error, limit = relative_error(actual, expected), ERROR_LIMITS[precision]
    assert error <= limit, f"{what}: relative squared error {error:.2e} is over {limit:.0e}"


def run_tests(namespace):
    """Calls each function of a module's `globals()` whose name starts with "test_", in order."""
    tests = [value for name, value in namespace.items() if name.startswith("test_")]
    assert tests, "there are no tests"
    for test in tests:
        test()
