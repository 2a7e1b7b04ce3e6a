// Unquantized weights: a block is one number.

#f32 = #bquant.format<name = "f32", block = 1,
  plane data = 4 bytes,
  code(i) = f32(data, byte 0)>

#f16 = #bquant.format<name = "f16", block = 1,
  plane data = 2 bytes,
  code(i) = f16(data, byte 0)>

#bf16 = #bquant.format<name = "bf16", block = 1,
  plane data = 2 bytes,
  code(i) = bf16(data, byte 0)>

// Its scale, per tensor or per row, is an operand of the op.
#fp8 = #bquant.format<name = "fp8", block = 1,
  plane data = 1 byte,
  code(i) = e4m3(data, byte 0)>

#fp8_e5m2 = #bquant.format<name = "fp8_e5m2", block = 1,
  plane data = 1 byte,
  code(i) = e5m2(data, byte 0)>
