"""Writes checkpoints for tests: sound ones through gguf and safetensors, others byte by byte."""

import json
import struct

import gguf
import numpy as np

import oracle


def finish_gguf(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_gguf(path, tensors, configure=None, **writer_options):
    """`tensors` maps a name to an array, or to a format's name and its bytes."""
    writer = gguf.GGUFWriter(path, "llama", **writer_options)
    if configure:
        configure(writer)
    for name, tensor in tensors.items():
        if isinstance(tensor, tuple):
            kind = gguf.GGMLQuantizationType(oracle.GGUF_TYPE_IDS[tensor[0]])
            writer.add_tensor(name, tensor[1], raw_dtype=kind)
        else:
            writer.add_tensor(name, tensor)
    finish_gguf(writer)
    return path


def gguf_string(text):
    data = text if isinstance(text, bytes) else text.encode()
    return struct.pack("<Q", len(data)) + data


def raw_gguf(tensors=(), metadata=(), version=3):
    """A padded header. A tensor is (name, shape, type id, offset); a key is (name, type, bytes)."""
    header = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(metadata))
    for key, kind, value in metadata:
        header += gguf_string(key) + struct.pack("<I", kind) + value
    header += b"".join(
        gguf_string(name) + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], kind, at)
        for name, shape, kind, at in tensors
    )
    return header + bytes(-len(header) % 32)


def raw_safetensors(header):
    """The start of a file, from a dictionary or from JSON text."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


def safetensors_entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def write_sparse(path, header, data_bytes):
    """A file whose data is zeros that take no room on disk."""
    with path.open("wb") as file:
        file.write(header)
        file.truncate(len(header) + data_bytes)
    return path


def modelopt_layer(rng, prefix, shape, scale=0.37):
    """The tensors of an NVFP4 layer as ModelOpt names them, and its weights."""
    (codes, scales), values = oracle.random_tensor(rng, "nvfp4", shape, signed=False)
    tensors = {
        f"{prefix}.weight": codes,
        f"{prefix}.weight_scale": scales.view(oracle.E4M3),
        f"{prefix}.weight_scale_2": np.array(scale, np.float32),
    }
    return tensors, values.astype(np.float64) * np.float32(scale)
