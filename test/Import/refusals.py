# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A damaged checkpoint gets a message that names the file and the cause, at little cost."""

import json
import os
import resource
import struct
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file

from checkpoints import modelopt_layer, raw_gguf, raw_safetensors, write_gguf, write_sparse
from checkpoints import safetensors_entry as entry
from harness import expect_refusal, run, run_tests

HUGE = 100 * 10**9
MATRIX = np.ones((2, 8), np.float32)


def refuse(path, cause, *flags):
    expect_refusal("quant-import", path, "-o", "out.mlir", *flags, saying=[str(path), cause])
    assert not Path("out.mlir").exists()


def refuse_bytes(name, data, cause, zeros=0):
    refuse(write_sparse(Path(name), data, zeros), cause)


def test_gguf():
    def tensor(shape, kind=0, offset=0, name="w"):
        return raw_gguf([(name, shape, kind, offset)]) + bytes(256)

    def setting(key, kind, value):
        return raw_gguf(metadata=[(key, kind, value)])

    counts = b"GGUF\3\0\0\0"
    for data, cause in [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a GGUF or safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\3\4" + bytes(20), "zip archive"),
        (raw_safetensors({}), "safetensors file named as GGUF"),
        (raw_gguf(version=1), "version 1 is not supported"),
        (counts + struct.pack("<QQ", 2**62, 0), f"the tensor count is {2**62}"),
        (counts + struct.pack("<QQ", 0, 2**62), f"the metadata count is {2**62}"),
        (setting("k", 13, b""), "unknown type 13"),
        (setting("k", 8, struct.pack("<Q", 2**64 - 1)), "truncated"),
        (setting("k", 9, struct.pack("<IQ", 10, 2**61)), "length of a metadata array"),
        (setting("k", 9, struct.pack("<IQ", 9, 1) * 1000), "nesting of metadata arrays"),
        (setting("general.alignment", 4, bytes(4)), "'general.alignment' cannot be 0"),
        (setting("general.alignment", 8, bytes(8)), "is not an integer"),
        (tensor([1] * 9), "rank of a tensor is 9, over the limit of 8"),
        (tensor([2, 8], name="w" * 1025), "over the limit of 1024"),
        (tensor([2**40, 2**40]), "impossibly large"),
        (tensor([2**63, 0]), "impossibly large"),
        (tensor([2, 48], kind=2), "a block of q4_0 has 32"),
        (tensor([2, 8], offset=4), "not a multiple of the alignment 32"),
        (tensor([2, 8], offset=2**64 - 32), "truncated: tensor 'w'"),
        (raw_gguf([("a", [2, 8], 0, 0), ("b", [2, 8], 0, 32)]) + bytes(96), "'a' overlaps 'b'"),
        (raw_gguf([("a", [1, 8], 0, 0), ("a", [1, 8], 0, 32)]) + bytes(64), "appears again"),
        (raw_gguf(), "no weights to import"),
    ]:
        refuse_bytes("bad.gguf", data, cause)
    refuse(write_gguf("big.gguf", {"w": MATRIX}, endianess=gguf.GGUFEndian.BIG), "big-endian")

    # Counts that a large file could hold, and that would take long to walk.
    refuse_bytes("bad.gguf", counts + struct.pack("<QQ", 10**9, 0), "over the limit", HUGE)
    refuse_bytes("bad.gguf", counts + struct.pack("<QQ", 0, 10**9), "over the limit", HUGE)
    refuse_bytes("bad.gguf", setting("k", 9, struct.pack("<IQ", 8, 10**7)), "over the limit", HUGE)


def test_safetensors():
    def tensor(*fields):
        return raw_safetensors({"w": entry(*fields)}) + bytes(64)

    twice = b'"w": ' + json.dumps(entry("F32", [0, 0], 0, 0)).encode()
    pair = {"a": entry("U8", [4], 0, 4), "b": entry("U8", [4], 2, 6)}
    for data, cause in [
        (raw_gguf(), "GGUF file named as safetensors"),
        (struct.pack(">Q", 2) + b"{}", "big-endian"),
        (struct.pack("<Q", 2**62) + b"{}", f"its header takes {2**62} bytes"),
        (raw_safetensors(b'{"w": {"dtype": '), "ends early"),
        (raw_safetensors(b'{"w" 1}'), "invalid JSON"),
        (raw_safetensors(b'{"\xff": {}}'), "invalid JSON"),
        (raw_safetensors(b'{"__metadata__": {}} {}'), "text follows"),
        (raw_safetensors(b'{"w": ' + b"[" * 10**5), "nesting is over the limit"),
        (raw_safetensors(b"{" + twice + b"," + twice + b"}"), "appears again"),
        (raw_safetensors({"w": {"dtype": "F32"}}), "missing value at entry.shape"),
        (raw_safetensors(pair) + bytes(6), "'a' overlaps 'b'"),
        (tensor("F32", [2, 8], 64, 0), "two rising 'data_offsets'"),
        (tensor("F32", [2, -8], 0, 64), "negative"),
        (tensor("F16", [2, 8], 0, 64), "does not fit its 16 elements of type F16"),
        (tensor("F32", [2, 8], 8, 72), "truncated: tensor 'w'"),
        (tensor("U8", [1] * 9, 0, 1), "over the limit of 8"),
    ]:
        refuse_bytes("bad.safetensors", data, cause)
    refuse_bytes("bad.safetensors", struct.pack("<Q", 10**10) + b"{", "over the limit", HUGE)


def test_every_truncation():
    save_file({"w": MATRIX}, "w.safetensors")
    for whole in [Path(write_gguf("w.gguf", {"w": MATRIX})), Path("w.safetensors")]:
        data = whole.read_bytes()
        for size in range(1, len(data), 13):
            refuse_bytes("cut" + whole.suffix, data[:size], "truncated")


def test_missing_parts():
    write_gguf(Path("m.gguf"), dict.fromkeys("abc", MATRIX), split_max_tensors=1)
    first, second, third = (Path(f"m-0000{i}-of-00003.gguf") for i in (1, 2, 3))
    refuse(second.rename("renamed.gguf"), "its name does not end in '-00002-of-00003.gguf'")
    expect_refusal("quant-import", first, saying=[second.name, "part 2 of 3 is missing"])
    second.write_bytes(third.read_bytes())
    expect_refusal("quant-import", first, saying=[second.name, "it is part 3 of 3"])

    tensors, _ = modelopt_layer(np.random.default_rng(0), "l", (4, 32))
    del tensors["l.weight_scale_2"]
    save_file(tensors, "a.safetensors")
    refuse("a.safetensors", "lacks its scale tensor 'l.weight_scale_2'", "--tensor=l.weight")
    for index, cause in [
        ({"weight_map": {"w": "b.safetensors"}}, "shard 'b.safetensors' is missing"),
        ({"weight_map": {"w": "a.safetensors"}}, "shard 'a.safetensors' lacks tensor 'w'"),
        ({"weight_map": {"w": "pytorch_model.bin"}}, "is not a safetensors file"),
        ({"weight_map": {"w": 1}}, "expected a string"),
        ({"hidden_size": 4096}, "no 'weight_map'"),
    ]:
        refuse_bytes("index.json", json.dumps(index).encode(), cause)


def test_paths_and_flags():
    refuse("absent.gguf", "No such file")
    refuse(".", "several models")
    Path("folder").mkdir()
    refuse("folder", "no GGUF or safetensors model")
    os.mkfifo("pipe.gguf")
    refuse("pipe.gguf", "not a regular file")
    model = write_gguf("w.gguf", {"w": MATRIX})
    expect_refusal("quant-import", model, "--activations=f64", saying="takes f32|f16|bf16")
    expect_refusal("quant-import", model, "-o", "./w.gguf", saying="overwrite the checkpoint")
    expect_refusal("quant-import", model, "-o", "absent/k.mlir", saying="absent/k.mlir")


def test_a_huge_model_is_not_read():
    size = 8192 * 8192 * 2
    names = [f"layers.{i}.weight" for i in range(HUGE // size + 1)]
    headers = {
        "huge.gguf": raw_gguf([(n, [8192, 8192], 1, i * size) for i, n in enumerate(names)]),
        "huge.safetensors": raw_safetensors(
            {n: entry("F16", [8192, 8192], i * size, (i + 1) * size) for i, n in enumerate(names)}
        ),
    }
    for name, header in headers.items():
        ir = run("quant-import", write_sparse(Path(name), header, len(names) * size)).stdout
        assert ir.count("func.func") == 1 and f'"{names[-1]}"' in ir
        Path(name).unlink()


run_tests(globals())
peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
assert peak_bytes < 200e6, f"one run took {peak_bytes} bytes"
