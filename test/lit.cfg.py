"""How lit runs the tests; lit.site.cfg.py in the build folder supplies the paths."""

import ctypes
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from shlex import quote

import lit.formats


def has_gpu():
    """Whether there is a CUDA driver and a device for it."""
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


source = Path(config.source_dir)
build = Path(config.build_dir)

config.name = "bquant"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test", ".py"]
config.excludes = ["Inputs", "fuzz", "mock-cuda", "plant-fault", "support", "lit.cfg.py"]
config.test_source_root = str(source / "test")
config.test_exec_root = str(build / "test")

tool_dirs = [build / "bin", config.llvm_tools_dir, Path(config.ptxas).parent]
tool_dirs += [
    build / "test" / "plant-fault",
    Path(config.cuda_wheel_dir, "bin"),
    os.environ["PATH"],
]
config.environment["PATH"] = os.pathsep.join(map(str, tool_dirs))
packages = [str(source / it) for it in ("test/support", "python", ".venv/pytorch")]
config.environment["PYTHONPATH"] = os.pathsep.join(packages)
# lit already runs one test on each core.
config.environment["OPENBLAS_NUM_THREADS"] = config.environment["OMP_NUM_THREADS"] = "1"
for name, value in os.environ.items():
    if name == "HOME" or name.startswith(("BQUANT_", "CUDA_", "HF_", "PIP_", "SSL_")):
        config.environment[name] = value
# Vulkan runs on the CPU unless the caller names a driver, and always under validation.
lavapipe = os.pathsep.join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd.*json")))
config.environment["VK_DRIVER_FILES"] = os.environ.get("VK_DRIVER_FILES", lavapipe)
config.environment["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
if config.environment["VK_DRIVER_FILES"]:
    config.available_features.add("vulkan")
# With a card, transformers would download kernels.
config.environment["USE_HUB_KERNELS"] = "0"
config.environment["BQUANT_CACHE_DIR"] = str(build / "test" / "cache")

for name, path in [
    ("%python", config.python),
    ("%examples", source / "examples"),
    ("%docs", source / "docs"),
    ("%generated_reference", build / "dialects" / "reference"),
    ("%build", build),
    ("%cc", config.c_compiler),
    ("%cxx", config.cxx_compiler),
    ("%cmake", config.cmake),
    ("%cuda_include", config.cuda_include_dir),
]:
    config.substitutions.append((name, quote(str(path))))

config.substitutions.append(
    ("%mock_cuda", f"env LD_LIBRARY_PATH={quote(str(build / 'test' / 'mock-cuda'))}")
)

if (build / "llama" / "cpu" / "bquant" / "libggml-bquant.so").exists():
    config.available_features.add("llama")
config.environment["BQUANT_LLAMA_BUILD"] = str(build / "llama" / "cpu")
if any(build.glob("dist/*.whl")):
    config.available_features.add("wheel")
if has_gpu():
    config.available_features.add("gpu")
for name in ("torch", "transformers"):
    if PathFinder.find_spec(name, packages + sys.path):
        config.available_features.add(name)
# Tests that are slow or download something run on request: --param opt-in=real-model,long
config.available_features.update(filter(None, lit_config.params.get("opt-in", "").split(",")))
