# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %python %s %examples sm_120a
# RUN: %python %s %examples sm_100a
"""FP4 products on block-scaled instructions, against NumPy."""

import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import ir
import oracle
from checkpoints import modelopt_layer
from harness import assert_close, on, run, run_kernel, run_tests

examples, target = Path(sys.argv[1]), sys.argv[2]
rng = np.random.default_rng(0)


def run_scaled(source, inputs, *flags):
    """Runs a kernel, which must execute the block-scaled instruction."""
    if "--device=cuda" in on(target):
        return run_kernel(source, inputs, *on(target), *(f for f in flags if "sm-count" not in f))
    log = []
    result = run_kernel(
        source,
        inputs,
        "--device=sim",
        f"--target={target}",
        "--count-instructions",
        *flags,
        log=log,
    )
    opcode = "tcgen05.mma" if target == "sm_100a" else "mma.sync"
    assert any(opcode in line and "block_scale" in line for line in log), log
    return result


def draw(name, shape, swizzled=True):
    """All codes and many scales. The padding of swizzled scales is NaN."""
    (codes, scales), values = oracle.random_tensor(rng, name, shape)
    return [codes, oracle.swizzle_128x4(scales) if swizzled else scales], values.astype(np.float64)


def example(file, name):
    return (examples / file).read_text().replace(", nvfp4", f", {name}")


def test_gemv():
    for name, file in [
        ("nvfp4", "nvfp4_gemv.mlir"),
        ("nvfp4", "nvfp4_gemv_row_major.mlir"),
        ("mxfp4", "nvfp4_gemv.mlir"),
    ]:
        ragged = (130, 80 if name == "nvfp4" else 96, 1)
        for m, k, batches in [(128, 256, 1), (128, 1536, 1), (512, 512, 2), ragged]:
            (a, weights), (b, x) = (
                draw(name, (batches, rows, k), "row" not in file) for rows in (m, 128)
            )
            for flag in ("--shape", "--size"):
                c = run_scaled(example(file, name), a + b, f"{flag}=M={m},K={k},L={batches}")
                assert_close(
                    c, np.einsum("lmk,lk->lm", weights, x[:, 0]), "f16", f"{name} {file} {m}x{k}"
                )


def test_gemm():
    for name in ("nvfp4", "mxfp4"):
        for m, n, k, batches in [(128, 256, 256, 1), (150, 130, 96, 2)]:
            (a, x), (b, weights) = draw(name, (batches, m, k)), draw(name, (batches, n, k))
            c = run_scaled(
                example("nvfp4_gemm.mlir", name), a + b, f"--shape=M={m},N={n},K={k},L={batches}"
            )
            assert_close(c, x @ weights.swapaxes(1, 2), "f16")


def test_rings_wrap_and_parts_of_k_may_be_empty():
    (w, weights), (x, values) = draw("nvfp4", (700, 1280)), draw("nvfp4", (11, 1280))
    text = ir.matmul(
        ir.quantized((700, 1280), "nvfp4", True),
        ir.quantized((11, 1280), "nvfp4", True),
        ir.dense((11, 700)),
    )
    for split in (1, 4):
        y = run_scaled(
            text,
            w + x,
            "--sm-count=1",
            f"--schedule=tile_depth = 256, stages = 2, split_depth = {split}",
        )
        assert_close(y, values @ weights.T)


def test_signs_of_scales():
    (w, _), (x, values) = (oracle.random_tensor(rng, "nvfp4", (rows, 512)) for rows in (300, 3))
    text = ir.matmul(
        ir.quantized((300, 512), "nvfp4"), ir.quantized((3, 512), "nvfp4"), ir.dense((3, 300))
    )
    for share in (0, 0.001, 0.5):
        scales = w[1] & 0x7F | (rng.random(w[1].shape) < share) * np.uint8(0x80)
        y = run_scaled(text, [w[0], scales, *x], "--sm-count=1")
        assert_close(y, values @ oracle.decode("nvfp4", w[0], scales).T.astype(np.float64))


def test_signs_in_two_streams():
    (gate, gates), (up, ups), (x, values) = (draw("nvfp4", (n, 256), False) for n in (130, 130, 9))
    w, q, y = ir.quantized((130, 256), "nvfp4"), ir.quantized((9, 256), "nvfp4"), ir.dense((9, 130))
    text = f"""func.func @f(%gate: {w}, %up: {w}, %x: {q}) -> {y} {{
      %g = bquant.matmul %gate, %x : {w}, {q} -> {y}
      %u = bquant.matmul %up, %x : {w}, {q} -> {y}
      %y = arith.mulf %g, %u : {y}
      return %y : {y}
    }}"""
    assert_close(run_scaled(text, gate + up + x), (values @ gates.T) * (values @ ups.T))


def test_modelopt_layer():
    tensors, weights = modelopt_layer(rng, "l", (200, 320))
    save_file(tensors | {"l.input_scale": np.array(2**-9, np.float32)}, "l.safetensors")
    run("quant-import", "l.safetensors", "--quantize-activations=nvfp4", "-o", "l.mlir")
    x = oracle.random_floats(rng, (5, 320), "bf16")
    rounded = oracle.decode("nvfp4", *oracle.quantize("nvfp4", x, 2**-9)) * 2**-9
    assert_close(
        run_scaled(Path("l.mlir"), [x], "--weights=l.safetensors"), rounded @ weights.T, "bf16"
    )


run_tests(globals())
