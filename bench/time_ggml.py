"""Times ggml's mul_mat, through the shared libraries of an installed copy."""

import ctypes
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cases import DENSE_FORMATS, FORMATS, VULKAN_FORMATS, Case, count_copies, get_ggml_format
from results import Result

# ggml has no planar NVFP4, so its own form stands in for the contest's.
TYPES = VULKAN_FORMATS | DENSE_FORMATS | {"contest": FORMATS["gguf_nvfp4"]}
F32 = 0
WEIGHTS_USAGE = 1
SAMPLE_ROWS, SAMPLE_DEPTH = 16, 4096
WARM_UPS, TRIALS, MOST_REPLAYS = 4, 7, 8
# The host's share of a trial is lost in this many microseconds.
AMPLE_TRIAL = 20_000
# Under Vulkan, an idle card lowers its clocks. quant-run keeps it busy this long first, too.
WAKING_SECONDS = 0.4


class InitParams(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


# The result, then the parameters.
SIGNATURES: dict[str, list[Any]] = {
    "backend_alloc_ctx_tensors": [c_void_p, c_void_p, c_void_p],
    "backend_buffer_free": [None, c_void_p],
    "backend_buffer_get_base": [c_void_p, c_void_p],
    "backend_buffer_set_usage": [None, c_void_p, c_int],
    "backend_free": [None, c_void_p],
    "backend_graph_compute_async": [c_int, c_void_p, c_void_p],
    "backend_init_by_name": [c_void_p, c_char_p, c_char_p],
    "backend_load_all_from_path": [None, c_char_p],
    "backend_name": [c_char_p, c_void_p],
    "backend_synchronize": [None, c_void_p],
    "backend_tensor_alloc": [c_int, c_void_p, c_void_p, c_void_p],
    "backend_tensor_copy": [None, c_void_p, c_void_p],
    "backend_tensor_set": [None, c_void_p, c_void_p, c_size_t, c_size_t],
    "build_forward_expand": [None, c_void_p, c_void_p],
    "free": [None, c_void_p],
    "init": [c_void_p, InitParams],
    "log_set": [None, c_void_p, c_void_p],
    "mul_mat": [c_void_p, c_void_p, c_void_p, c_void_p],
    "new_graph": [c_void_p, c_void_p],
    "new_tensor_2d": [c_void_p, c_void_p, c_int, c_int64, c_int64],
    "quantize_chunk": [c_size_t, c_int, c_void_p, c_void_p, c_int64, c_int64, c_int64, c_void_p],
    "row_size": [c_size_t, c_int, c_int64],
}


@ctypes.CFUNCTYPE(None, c_int, c_char_p, c_void_p)
def log_warnings(level: int, text: bytes, _: int) -> None:
    warning = 3
    if level >= warning:
        print(text.decode(errors="replace"), end="")


def find_library(prefix: Path) -> Path:
    """libggml.so in an installation, a build folder, or the folder itself."""
    for folder in ("lib", "lib64", "bin", "src", "."):
        if (path := prefix / folder / "libggml.so").exists():
            return path
    raise FileNotFoundError(f"there is no libggml.so in '{prefix}'; ggml must be built shared")


def bind(library: Path) -> Any:
    """The library, with the functions of SIGNATURES under their names there."""
    # An installed libggml.so has no search path for its siblings.
    for sibling in ("base", "cpu", "cuda", "vulkan"):
        if (path := library.with_name(f"libggml-{sibling}.so")).exists():
            ctypes.CDLL(str(path))
    ggml = ctypes.CDLL(str(library))
    for name, (result, *parameters) in SIGNATURES.items():
        function = getattr(ggml, f"ggml_{name}")
        function.restype, function.argtypes = result, parameters
    ggml.ggml_log_set(log_warnings, None)
    return ggml


def draw(count: int) -> Any:
    return np.random.default_rng(1).standard_normal(count, np.float32)


def quantize_sample(library: Path, kind: int, deviation: float = 1) -> bytes:
    """Blocks that ggml's own quantizer makes of normally distributed values."""
    ggml = bind(library)
    values = draw(SAMPLE_ROWS * SAMPLE_DEPTH) * np.float32(deviation)
    importance = np.ones(SAMPLE_DEPTH, np.float32)
    blocks = np.empty(SAMPLE_ROWS * ggml.ggml_row_size(kind, SAMPLE_DEPTH), np.uint8)
    source, target, weights = (array.ctypes.data for array in (values, blocks, importance))
    ggml.ggml_quantize_chunk(kind, source, target, 0, SAMPLE_ROWS, SAMPLE_DEPTH, weights)
    return blocks.tobytes()


class Tensors:
    """A ggml context, and the buffer that holds its tensors on the device."""

    def __init__(self, ggml: Any, backend: int) -> None:
        self.ggml, self.backend = ggml, backend
        self.context = ggml.ggml_init(InitParams(4 << 20, None, True))
        self.buffer = None

    def __enter__(self) -> "Tensors":
        return self

    def __exit__(self, *_: object) -> None:
        self.ggml.ggml_backend_buffer_free(self.buffer)
        self.ggml.ggml_free(self.context)

    def add(self, kind: int, rows: int, depth: int) -> int:
        return self.ggml.ggml_new_tensor_2d(self.context, kind, depth, rows)

    def allocate(self) -> None:
        self.buffer = self.ggml.ggml_backend_alloc_ctx_tensors(self.context, self.backend)
        if not self.buffer:
            raise MemoryError("ggml cannot allocate the operands")

    def lend(self, tensor: int) -> int:
        """Puts another context's tensor in the place of this one's first."""
        start = self.ggml.ggml_backend_buffer_get_base(self.buffer)
        self.ggml.ggml_backend_tensor_alloc(self.buffer, tensor, start)
        return tensor


def time_products(ggml: Any, backend: int, weights: list[int], case: Case) -> float:
    """Microseconds for one product, in a graph that multiplies by each of `weights`."""

    def replay(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            if ggml.ggml_backend_graph_compute_async(backend, graph) != 0:
                raise RuntimeError(f"ggml cannot compute {case}")
        ggml.ggml_backend_synchronize(backend)
        return 1e6 * (time.perf_counter() - start) / count / len(weights)

    with (
        Tensors(ggml, backend) as inputs,
        Tensors(ggml, backend) as outputs,
        Tensors(ggml, backend) as nodes,
    ):
        x = inputs.add(F32, case.n, case.k)
        outputs.add(F32, case.n, case.m)
        inputs.allocate()
        outputs.allocate()
        # As our calls do, each product takes its input afresh and overwrites one result. On
        # Vulkan, ggml would otherwise convert x once, and run all products at the same time.
        graph = ggml.ggml_new_graph(nodes.context)
        for w in weights:
            own = inputs.lend(nodes.add(F32, case.n, case.k))
            product = outputs.lend(ggml.ggml_mul_mat(nodes.context, w, own))
            ggml.ggml_build_forward_expand(graph, product)
        values = draw(case.n * case.k)
        ggml.ggml_backend_tensor_set(x, values.ctypes.data, 0, values.nbytes)
        if ggml.ggml_backend_name(backend).startswith(b"Vulkan"):
            # The first replay may compile a shader.
            replay(1)
            end = time.perf_counter() + WAKING_SECONDS
            while time.perf_counter() < end:
                replay(1)
        # ggml captures its CUDA graph during these.
        graph_time = min(replay(1) for _ in range(WARM_UPS)) * len(weights)
        replays = min(math.ceil(AMPLE_TRIAL / graph_time), MOST_REPLAYS)
        return statistics.median(replay(replays) for _ in range(TRIALS))


def time_matrix(ggml: Any, backend: int, sample: bytes, cases: list[Case]) -> Iterator[Result]:
    """Times cases that differ only in their columns."""
    kind, m, k = TYPES[cases[0].format], cases[0].m, cases[0].k
    size = m * ggml.ggml_row_size(kind, k)
    with Tensors(ggml, backend) as tensors:
        weights = [tensors.add(kind, m, k) for _ in range(count_copies(size))]
        tensors.allocate()
        ggml.ggml_backend_buffer_set_usage(tensors.buffer, WEIGHTS_USAGE)
        ggml.ggml_backend_tensor_set(weights[0], sample * (size // len(sample) + 1), 0, size)
        for copy in weights[1:]:
            ggml.ggml_backend_tensor_copy(weights[0], copy)
        for case in cases:
            us = time_products(ggml, backend, weights, case)
            yield Result(case.format, m, k, case.n, size, us)


def time_ggml(cases: list[Case], library: Path, device: str) -> Iterator[Result]:
    matrices = defaultdict(list)
    for case in dict.fromkeys(replace(it, format=get_ggml_format(it)) for it in cases):
        if case.format in TYPES:
            matrices[TYPES[case.format], case.format, case.m, case.k].append(case)
    # Processes, since ggml sets up its codebooks under one lock, for seconds each.
    kinds = sorted({key[0] for key in matrices})
    with ProcessPoolExecutor() as pool:
        samples = dict(zip(kinds, pool.map(partial(quantize_sample, library), kinds), strict=True))

    ggml = bind(library)
    backend = ggml.ggml_backend_init_by_name(device.encode(), None)
    if not backend:
        ggml.ggml_backend_load_all_from_path(bytes(library.parent))
        backend = ggml.ggml_backend_init_by_name(device.encode(), None)
    if not backend:
        raise RuntimeError(f"'{library}' has no device {device}")
    for (kind, *_), sweep in matrices.items():
        yield from time_matrix(ggml, backend, samples[kind], sweep)
    ggml.ggml_backend_free(backend)
