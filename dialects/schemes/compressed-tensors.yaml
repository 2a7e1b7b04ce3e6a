# The integer formats of compressed-tensors. Its floats are in floats.yaml.

methods: [compressed-tensors]
schemes:
  - name: compressed-tensors, packed
    codes: [weight_packed]
    steps:
      - {tensor: codes, types: [i32], shape: "M, words"}
      - {setting: kind, keys: [format], values: [pack-quantized]}
      - {setting: type, keys: [weights.type], values: [int]}
      - {setting: bits, keys: [weights.num_bits], values: [2, 4, 8]}
      - {setting: symmetric, keys: [weights.symmetric], values: [true, false]}
      - {setting: strategy, keys: [weights.strategy], values: [group, channel]}
      - {setting: actorder, keys: [weights.actorder], values: [group, dynamic, weight, static, true, false], default: false}
      - {tensor: sizes, names: [weight_shape], types: [i64, i32], shape: 2, holds: "M, K"}
      - {require: "words == ceil(K * bits, 32)", else: "has {words} words in a row of {K}, which a 'num_bits' of {bits} does not give"}
      - {setting: group, keys: [weights.group_size], if: 'strategy == "group"'}
      - {let: group, be: K, if: 'strategy == "channel" or group == -1'}
      - {require: "group > 0", else: "has a 'group_size' of {group}"}
      - {let: G, be: "ceil(K, group)"}
      - {tensor: scales, names: [weight_scale], types: [f16, bf16, f32], shape: "M, G"}
      - {tensor: zeros, names: [weight_zero_point], types: [i32], shape: "ceil(M * bits, 32), G", if: 'symmetric == "false"'}
      - {tensor: groups, names: [weight_g_idx], types: [i32], shape: K, optional: true, index: group}
      - require: 'has("weight_g_idx") or actorder == "false" or actorder == "weight" or actorder == "static"'
        else: "lacks the weight_g_idx that 'actorder' calls for"
      - {let: each, be: 'G == 1 ? " per row" : groups ? " by groups" : ""'}
    format: "int{bits}{zeros ? _asym}_{G == 1 ? row | g{group}}{groups ? _act}"
    # A field is its signed value plus half the range.
    definition: |
      block = {G == 1 ? 128 | {group}}, {groups ? plane groups = index,}
      plane codes = 4 bytes per {32 / bits} elements,
      plane scales = {bytes(scales)} bytes{each}, {zeros ? plane zeros = {bits} bits{each},}
      scale(g) = {scales}(scales, byte 0),
      code(i) = u{bits}(codes, bit {bits} * i) - {zeros ? u{bits}(zeros, bit 0) | {exp2(bits - 1)}}
    layouts: "{zeros ? zeros = #bquant.layout<tile = {32 / bits} x 1>}"

  - name: compressed-tensors, int8
    codes: [weight]
    steps:
      - {tensor: data, types: [i8], shape: "M, K"}
      - {setting: kind, keys: [format], values: [int-quantized, naive-quantized]}
      - {setting: type, keys: [weights.type], values: [int]}
      - {setting: symmetric, keys: [weights.symmetric], values: [true]}
      - {setting: strategy, keys: [weights.strategy], values: [channel, tensor]}
      - {scale: [weight_scale]}
    format: int8
    definition: block = 1, plane data = 1 byte, code(i) = i8(data, byte 0)
