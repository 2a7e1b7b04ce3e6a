# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %S/../Compatibility/Inputs/0.1
"""Files as users save them give the same results as clean ones; broken ones get a message."""

import sys
from pathlib import Path

import numpy as np

import ir
import oracle
from harness import assert_close, expect_refusal, run, run_tests

frozen = Path(sys.argv[1])
folder = Path("mes données")
folder.mkdir()
rng = np.random.default_rng(0)

(w,), weights = oracle.random_tensor(rng, "q4_0", (6, 64))
x = oracle.random_floats(rng, (3, 64), "f16")
kernel, w_file, x_file, y_file = (
    folder / name for name in ("k é.mlir", "w.npy", "x é.npy", "y é.npy")
)
kernel.write_text(ir.matmul(ir.quantized((6, 64), "q4_0"), ir.dense(("?", 64)), ir.dense(("?", 6))))
np.save(w_file, w)
COMMAND = [
    "quant-run",
    kernel,
    "--device=host",
    f"--input={w_file}",
    f"--input={x_file}",
    f"--output={y_file}",
]


def test_line_ends_and_byte_order_marks():
    source, tuning = frozen / "kernels.mlir", frozen / "tuning.json"
    flags = ["--target=sm_90a", "--function=rotate", "--shape=N=1"]
    clean = run("quant-compile", source, f"--tuning={tuning}", *flags).stdout
    printed = run("quant-opt", source).stdout
    for encoding in ("utf-8", "utf-8-sig"):
        for path in (source, tuning):
            (folder / path.name).write_text(path.read_text(), encoding, newline="\r\n")
        assert (
            run(
                "quant-compile", folder / source.name, f"--tuning={folder / tuning.name}", *flags
            ).stdout
            == clean
        )
        assert run("quant-opt", folder / source.name).stdout == printed


def test_npy_in_any_order():
    for array in (
        x,
        x.astype(">f4"),
        np.asfortranarray(x),
        np.asfortranarray(x.astype(">f2")),
        x.astype("f8"),
    ):
        for version in ((1, 0), (2, 0), (3, 0)):
            with x_file.open("wb") as file:
                np.lib.format.write_array(file, array, version)
            run(*COMMAND)
            assert_close(np.load(y_file), x @ weights.T.astype(np.float64))


def test_broken_npy():
    np.save(x_file, x)
    whole = x_file.read_bytes()
    y_file.write_text("old")
    for data, saying in [
        (b"1,2,3\n", "not a .npy file"),
        (whole[:40], "ends within"),
        (whole[:-1], "the file has"),
    ]:
        x_file.write_bytes(data)
        expect_refusal(*COMMAND, saying=[str(x_file), saying])
    for array, saying in [(x.astype("c8"), "dtype"), (x[:, :32], "64")]:
        np.save(x_file, array)
        expect_refusal(*COMMAND, saying=saying)
    assert y_file.read_text() == "old"


def test_a_miss_fails():
    np.save(x_file, x)
    expected = x @ weights.T
    np.save("right.npy", expected)
    run(*COMMAND, "--expect=right.npy")
    expected[2, 4] += 1
    np.save("wrong.npy", expected)
    expect_refusal(*COMMAND, "--expect=wrong.npy", saying="failed")


run_tests(globals())
