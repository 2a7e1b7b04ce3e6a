# RUN: rm -rf %t && mkdir %t && cd %t && %mock_cuda %python %s
"""Every tool writes through links and to pipes, and loses no file."""

import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import ir
from checkpoints import write_gguf
from harness import expect_refusal, run, run_tests

w, x = ir.quantized((16, 64), "q4_0"), ir.dense(("?", 64))
Path("k.mlir").write_text(
    ir.matmul(w, x, ir.dense(("?", 16)), attributes="bquant.max_columns = 2").replace(
        f"%x: {x}", f'%x: {x} {{bquant.dims = ["N", ""]}}'
    )
)
write_gguf("model.gguf", {"w": np.ones((2, 32), np.float32)})
WRITERS = [
    ["quant-opt", "k.mlir", "-o"],
    ["quant-compile", "k.mlir", "--shape=N=1", "-o"],
    ["quant-import", "model.gguf", "-o"],
    ["quant-run", "k.mlir", "--device=host", "--output"],
    ["quant-run", "k.mlir", "--size=N=1,2", "--bench", "--bench-time=0", "--csv"],
    ["quant-tune", "k.mlir", "--budget=0", "-o"],
]


def get_contents(command):
    Path("plain").unlink(missing_ok=True)
    run(*command, "plain")
    return Path("plain").read_bytes()


def test_links_modes_and_pipes():
    Path("store").mkdir()
    Path("link").symlink_to("store/file")
    os.mkfifo("fifo")
    stored = Path("store/file")
    for command in WRITERS:
        expected = get_contents(command)
        stored.unlink(missing_ok=True)
        run(*command, "link")
        stored.chmod(0o666)
        run(*command, "link")
        assert Path("link").is_symlink() and stored.read_bytes() == expected, command
        assert stored.stat().st_mode & 0o777 == 0o666

        with ThreadPoolExecutor() as pool:
            received = pool.submit(Path("fifo").read_bytes)
            run(*command, "fifo")
            assert received.result() == expected, command

    Path("log").write_bytes(b"first\n")
    with Path("log").open("ab") as log:
        subprocess.run([*WRITERS[0], "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_bytes() == b"first\n" + get_contents(WRITERS[0])


def expect_one_line(command, saying, **options):
    result = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)
    assert result.returncode == 1, result
    assert result.stderr.count("\n") == 1 and saying in result.stderr, result


def test_a_failed_write_is_one_line():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    Path("full").mkdir()
    for command in WRITERS[:3]:
        Path("full/old").write_text("old")
        expect_one_line([*command, "full/old"], "File too large", preexec_fn=limit_files)
        assert [file.read_text() for file in Path("full").iterdir()] == ["old"]
        expect_one_line([*command, "absent/file"], "cannot write 'absent/file'")
    with Path("/dev/full").open("w") as full:
        for command in [*(command[:-1] for command in WRITERS[:4]), ["quant-format"]]:
            expect_one_line(command, "cannot write standard output", stdout=full)


def test_no_file_is_lost():
    model = Path("model.gguf").read_bytes()
    for command in WRITERS:
        expect_refusal(*command, "model.gguf", saying="would overwrite the checkpoint")
    assert Path("model.gguf").read_bytes() == model
    expect_refusal("quant-compile", "k.mlir", "-o", "a.so", "--header=./a.so", saying="one file")
    expect_refusal("quant-tune", "k.mlir", "-o", "a.json", "--log=./a.json", saying="one file")
    expect_refusal("quant-compile", "k.mlir", "-o", "a.so", "--header=absent/a.h", saying="a.h")
    assert not list(Path().glob("a.*"))


def test_a_name_says_what_to_write():
    # An ELF file's type and machine.
    for name, kind in [("k.o", (1, 0)), ("libk.so.1", (3, 0)), ("k.cubin", (2, 1))]:
        run("quant-compile", "k.mlir", "--shape=N=1", "-o", name)
        data = Path(name).read_bytes()
        assert data.startswith(b"\x7fELF") and (data[16], data[18] == 190) == kind, name
    run("quant-compile", "k.mlir", "--shape=N=1", "--emit=ptx", "-o", "text.o")
    assert ".entry" in Path("text.o").read_text()


def test_a_header_states_each_rule_once():
    run("quant-compile", "k.mlir", "-o", "rules.o")
    rules = [line for line in Path("rules.h").read_text().splitlines() if "Rule:" in line]
    assert len(set(rules)) == len(rules) > 1 and all(" must " in rule for rule in rules), rules


def test_messages():
    for tool in ("quant-opt", "quant-compile", "quant-run", "quant-tune", "quant-format"):
        expect_refusal(tool, "model.gguf", saying=["is a checkpoint", "quant-import"])
    for tool in ("opt", "compile", "run", "tune", "format", "import"):
        assert run(f"quant-{tool}", "--version").stdout.startswith(f"quant-{tool} (bquant) 0.2")
    assert run("quant-format", "Q4_K").stdout == run("quant-format", "q4_K").stdout


run_tests(globals())
