// Eight-bit activations.

#q8 = #bquant.format<name = "q8", block = 32,
  plane codes = 32 bytes,
  plane scales = 4 bytes,
  scale(g) = f32(scales, byte 0),
  code(i) = i8(codes, byte i)>

// Bytes 2 and 3 hold the block's sum as an f16. It can overflow, so products
// compute the sum from the codes instead.
#q8_1 = #bquant.format<name = "q8_1", block = 32,
  plane data = 36 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = i8(data, byte 4 + i)>

// Four q8_1 blocks, with their scales and sums first.
#q8_1_x4 = #bquant.format<name = "q8_1_x4", block = 128, group = 32,
  plane data = 144 bytes,
  scale(g) = f16(data, byte 4 * g),
  code(i) = i8(data, byte 16 + i)>
