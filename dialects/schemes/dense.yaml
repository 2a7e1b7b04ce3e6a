# Weights that are not quantized, whatever quantized the rest of their model.

schemes:
  - name: dense
    codes: [weight, weight_packed, blocks, kernel, "*"]
    k_major: by_model
    steps:
      - {tensor: data, types: [f32, f16, bf16], shape: "M, K"}
    format: "{data}"
    layouts: "{k_major ? data = k_major}"
