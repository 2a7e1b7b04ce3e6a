# AWQ, as AutoAWQ's GEMM version stores it.

methods: [awq]
schemes:
  - name: AWQ
    codes: [qweight]
    steps:
      - {tensor: codes, types: [i32], shape: "K, words"}
      - {setting: bits, keys: [bits, w_bit], values: [4]}
      - {setting: group_size, keys: [group_size, q_group_size]}
      - {setting: version, values: [gemm], default: gemm}
      - {setting: zero_point, values: [true]}
      - {require: "group_size > 0 or group_size == -1", else: "has a 'group_size' of {group_size}"}
      - {let: M, be: 8 * words}
      - {let: G, be: "group_size == -1 ? 1 : ceil(K, group_size)"}
      - {tensor: scales, names: [scales], types: [f16, bf16, f32], shape: "G, M"}
      - {tensor: zeros, names: [qzeros], types: [i32], shape: "G, words"}
      - {let: each, be: 'G == 1 ? " per row" : ""'}
      # From the lowest, the nibbles of a word hold rows 0, 2, 4, 6, 1, 3, 5 and 7.
      - {let: packed, be: '"#bquant.layout<tile = 8 x 1, order(row, col) = row floordiv 2 + 4 * (row mod 2), k_major>"'}
    format: "awq4_{G == 1 ? row | g{group_size}}"
    definition: |
      block = {G == 1 ? 128 | {group_size}},
      plane codes = 4 bits per element,
      plane scales = {bytes(scales)} bytes{each}, plane zeros = 4 bits{each},
      scale(g) = {scales}(scales, byte 0),
      code(i) = u4(codes, bit 4 * i) - u4(zeros, bit 0)
    layouts: "codes = {packed}, scales = k_major, zeros = {packed}"
