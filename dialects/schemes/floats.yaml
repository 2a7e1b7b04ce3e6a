# FP4 and FP8, as ModelOpt, compressed-tensors, Quark, gpt-oss and DeepSeek store them.

methods: [compressed-tensors, fbgemm_fp8, fp8, modelopt, modelopt_fp4, mxfp4, mxfp8, nvfp4, quark]
schemes:
  # The tensor scale is required: without it NVFP4 would be off by a large factor.
  - name: ModelOpt NVFP4
    codes: [weight, "*"]
    k_major: by_shapes
    steps:
      - {tensor: codes, types: [u8, f4_e2m1], shape: "M, stored"}
      - {let: K, be: 'codes == "u8" ? 2 * stored : stored'}
      - {require: 'codes == "u8" or not k_major', else: "has pairs of codes along M"}
      - {tensor: scales, names: [weight_scale], types: [f8_e4m3], shape: "M, K / 16 | M, 1, K / 16, 1"}
      - {scale: [weight_scale_2]}
    format: "nvfp4{k_major ? _k_major}"
    definition: |
      {k_major ? block = 16, plane codes = 1 byte per 2 elements, plane scales = 1 byte,
      scale(g) = e4m3(scales, byte 0),
      code(i) = e2m1(codes, bit 4 * i)}
    layouts: "{k_major ? codes = k_major, scales = k_major}"

  - name: compressed-tensors NVFP4
    codes: [weight_packed]
    steps:
      - {tensor: codes, types: [u8, f4_e2m1], shape: "M, stored"}
      - {let: K, be: 'codes == "u8" ? 2 * stored : stored'}
      - {tensor: scales, names: [weight_scale], types: [f8_e4m3], shape: "M, K / 16"}
      - {scale: [weight_global_scale], divides: true}
    format: nvfp4

  - name: MXFP4
    codes: [weight, weight_packed, "*"]
    steps:
      - {tensor: codes, types: [u8, f4_e2m1], shape: "M, stored"}
      - {let: K, be: 'codes == "u8" ? 2 * stored : stored'}
      - {tensor: scales, names: [weight_scale], types: [u8, f8_e8m0], shape: "M, K / 32 | M, 1, K / 32, 1"}
    format: mxfp4

  - name: gpt-oss
    codes: [blocks]
    steps:
      - {tensor: codes, types: [u8, f4_e2m1], shape: 'M, blocks, codes == "u8" ? 16 : 32'}
      - {let: K, be: 32 * blocks}
      - {tensor: scales, names: [scales], types: [u8, f8_e8m0], shape: "M, blocks"}
    format: mxfp4

  # Only the config tells these bytes from int8.
  - name: MXFP4 in signed bytes
    codes: [weight]
    steps:
      - {tensor: codes, types: [i8], shape: "M, bytes"}
      - {let: K, be: 2 * bytes}
      - {tensor: scales, names: [scale], types: [u8, f8_e8m0], shape: "M, K / 32"}
      - {setting: kind, keys: [/expert_dtype], values: [fp4]}
    format: mxfp4

  # In spite of its name, an inverse scale multiplies as the others do.
  - name: FP8
    codes: [weight, weight_packed, "*"]
    k_major: by_model
    steps:
      - {tensor: data, types: [f8_e4m3, f8_e5m2], shape: "M, K"}
      - {scale: [weight_scale, weight_scale_inv, scale_inv, scale]}
    format: 'fp8{data == "f8_e5m2" ? _e5m2}'
    layouts: "{k_major ? data = k_major}"

  - name: MXFP8
    codes: [weight, weight_packed, "*"]
    steps:
      - {tensor: codes, types: [f8_e4m3], shape: "M, K"}
      - tensor: scales
        names: [weight_scale, weight_scale_inv, scale_inv, scale]
        types: [u8, f8_e8m0]
        shape: M, K / 32 | M, 1, K / 32, 1
    format: mxfp8

  - name: FP8 in blocks
    codes: [weight, weight_packed, "*"]
    k_major: by_model
    steps:
      - {tensor: codes, types: [f8_e4m3, f8_e5m2], shape: "M, K"}
      - {let: down, be: "ceil(M, 128)"}
      - {let: across, be: "ceil(K, 128)"}
      - tensor: scales
        names: [weight_scale, weight_scale_inv, scale_inv, scale]
        types: [f32, f16, bf16, u8, f8_e8m0]
        shape: down, across | down, 1, across, 1
      - {setting: tile, keys: [weight_block_size, weights.block_structure, block_structure], values: [128x128], default: 128x128}
      - {let: code, be: 'codes == "f8_e4m3" ? "e4m3" : "e5m2"'}
      - {let: scale, be: 'bytes(scales) == 1 ? "e8m0" : scales'}
      - {let: by_element, be: "k_major or K % 128 != 0"}
    format: 'fp8_block{code != "e4m3" ? _{code}}{scale != "f32" ? _{scale}}{by_element ? _short}'
    definition: |
      {by_element or code != "e4m3" or scale != "f32" ? block = 128,
      plane codes = {by_element ? 1 byte per element | 128 bytes}, plane scales = {bytes(scales)} bytes,
      scale(g) = {scale}(scales, byte 0),
      code(i) = {code}(codes, byte i)}
    layouts: >-
      {k_major ? codes = k_major, scales = #bquant.layout<tile = 128 x 1, order(row, col) = 0, k_major>
      | scales = shared_128_rows}
