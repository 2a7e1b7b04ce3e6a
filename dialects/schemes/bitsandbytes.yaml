# NF4 and FP4 of bitsandbytes. The tensors describe themselves.

methods: [bitsandbytes]
schemes:
  - name: bitsandbytes
    codes: [weight]
    steps:
      # `bnb_4bit_quant_storage` gives the same bytes any type.
      - {tensor: codes, types: [u8, i8, f16, bf16, f32], shape: "stored, 1"}
      - tensor: state
        names: [weight.quant_state.bitsandbytes__nf4, weight.quant_state.bitsandbytes__fp4]
        types: [u8]
        shape: characters
        as: settings
      - {setting: M, keys: [shape.0]}
      - {setting: K, keys: [shape.1]}
      - {setting: more, keys: [shape.2], values: [none], default: none}
      - {setting: kind, keys: [quant_type], values: [nf4, fp4]}
      - {setting: blocksize}
      - {setting: nested_blocksize, default: 0}
      - {require: "M > 0 and K > 0", else: "has a 'shape' of {M}x{K}"}
      - {require: "blocksize > 0", else: "has a 'blocksize' of {blocksize}"}
      - {require: "K % 2 == 0", else: "has rows of {K} elements, which do not start on a byte"}
      - {require: "M * K == 2 * stored * bytes(codes)", else: "does not have the {M}x{K} elements of its 'shape'"}
      - {let: blocks, be: "ceil(M * K, blocksize)"}
      - {tensor: levels, names: [weight.quant_map], types: [f32], shape: 16, as: table}
      - {tensor: absmax, names: [weight.absmax], types: [f32], shape: blocks, if: not nested_blocksize}
      - {tensor: absmax, names: [weight.absmax], types: [u8], shape: blocks, if: nested_blocksize}
      - {tensor: steps, names: [weight.nested_quant_map], types: [f32], shape: 256, as: table, if: nested_blocksize}
      - {tensor: nested, names: [weight.nested_absmax], types: [f32], shape: "ceil(blocks, nested_blocksize)", if: nested_blocksize}
      - {setting: nested_offset, as: float, if: nested_blocksize}
      # Its blocks ignore the ends of rows, so ours are what both are made of.
      - {let: block, be: "gcd(gcd(K, blocksize), 1024)"}
    format: "bnb_{kind}{nested ? _nested}"
    definition: |
      block = {block}, plane codes = {block / 2} bytes,
      plane absmax = {bytes(absmax)} bytes per {blocksize} elements,
      {nested ? plane nested = 4 bytes per {blocksize * nested_blocksize} elements,
      table steps = {steps},}
      table levels = {levels},
      scale(g) = {nested ? steps[u8(absmax, byte 0)] * f32(nested, byte 0) + {nested_offset} | f32(absmax, byte 0)},
      code(i) = levels[u4(codes, byte i floordiv 2, bit 4 - 4 * (i mod 2))]
