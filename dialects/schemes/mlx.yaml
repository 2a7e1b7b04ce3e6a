# MLX. Its configs name no method, and those that do are taken at their word.

methods: [mlx]
schemes:
  # A layer's own settings need not repeat the mode; having biases shows it.
  - name: MLX affine
    codes: [weight]
    steps:
      - {tensor: codes, types: [u32], shape: "M, words"}
      - {tensor: scales, names: [scales], types: [f16, bf16, f32], shape: "M, G"}
      - {tensor: biases, names: [biases], types: [f16, bf16, f32], shape: "M, G"}
      - {setting: bits, values: [2, 3, 4, 5, 6, 8]}
      - {setting: group_size}
      - {let: K, be: G * group_size}
      - require: K * bits == 32 * words
        else: "has {32 * words / G} bits in a group, which 'bits' and 'group_size' do not give"
    format: "mlx{bits}_g{group_size}"
    definition: |
      block = {group_size}, plane codes = {group_size * bits} bits,
      plane scales = {bytes(scales)} bytes, plane biases = {bytes(biases)} bytes,
      scale(g) = {scales}(scales, byte 0),
      offset(g) = {biases}(biases, byte 0),
      code(i) = u{bits}(codes, bit {bits} * i)

  - name: MLX MXFP4
    codes: [weight]
    steps:
      - {tensor: codes, types: [u32], shape: "M, words"}
      - {let: K, be: 8 * words}
      - {tensor: scales, names: [scales], types: [u8], shape: "M, K / 32"}
      - {setting: mode, values: [mxfp4]}
    format: mxfp4
