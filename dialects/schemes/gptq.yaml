# GPTQ, as AutoGPTQ and GPTQModel store it.

methods: [gptq]
schemes:
  - name: GPTQ
    codes: [qweight]
    steps:
      - {tensor: codes, types: [i32], shape: "words, M"}
      - {setting: bits, values: [2, 4, 8]}
      - {setting: group_size}
      - {setting: version, keys: [checkpoint_format, format], values: [gptq, gptq_v2], default: gptq}
      - {require: "group_size > 0 or group_size == -1", else: "has a 'group_size' of {group_size}"}
      - {let: K, be: 32 * words / bits}
      - {let: group, be: "group_size == -1 ? K : group_size"}
      - {let: G, be: "ceil(K, group)"}
      - {tensor: scales, names: [scales], types: [f16, bf16, f32], shape: "G, M"}
      # In version 1, a zero point of 0 wraps around, and some writers let that spoil its neighbours.
      - tensor: zeros
        names: [qzeros]
        types: [i32]
        shape: G, ceil(M * bits, 32)
        unsaturated: 'version == "gptq" ? bits : 0'
      - {tensor: groups, names: [g_idx], types: [i32], shape: K, optional: true, index: group}
      - {setting: desc_act, values: [true, false], default: false}
      - {require: 'desc_act == "false" or has("g_idx")', else: "lacks the g_idx that 'desc_act' calls for"}
      - {let: each, be: 'G == 1 ? " per row" : groups ? " by groups" : ""'}
    format: 'gptq{bits}{version == "gptq_v2" ? _v2}_{G == 1 ? row | g{group}}{groups ? _act}'
    # Version 1 stores each zero point less one.
    definition: |
      block = {G == 1 ? 128 | {group}}, {groups ? plane groups = index,}
      plane codes = 4 bytes per {32 / bits} elements,
      plane scales = {bytes(scales)} bytes{each}, plane zeros = {bits} bits{each},
      scale(g) = {scales}(scales, byte 0),
      code(i) = u{bits}(codes, bit {bits} * i) - u{bits}(zeros, bit 0) {version == "gptq" ? - 1}
    layouts: "codes = k_major, scales = k_major, zeros = #bquant.layout<tile = {32 / bits} x 1, k_major>"
