// Formats that keep codes and scales in buffers of their own.

#nvfp4 = #bquant.format<name = "nvfp4", block = 16,
  plane codes = 8 bytes,
  plane scales = 1 byte,
  scale(g) = e4m3(scales, byte 0),
  code(i) = e2m1(codes, bit 4 * i)>

#mxfp4 = #bquant.format<name = "mxfp4", block = 32,
  plane codes = 16 bytes,
  plane scales = 1 byte,
  scale(g) = e8m0(scales, byte 0),
  code(i) = e2m1(codes, bit 4 * i)>

#mxfp6_e2m3 = #bquant.format<name = "mxfp6_e2m3", block = 32,
  plane codes = 24 bytes,
  plane scales = 1 byte,
  scale(g) = e8m0(scales, byte 0),
  code(i) = e2m3(codes, bit 6 * i)>

#mxfp6_e3m2 = #bquant.format<name = "mxfp6_e3m2", block = 32,
  plane codes = 24 bytes,
  plane scales = 1 byte,
  scale(g) = e8m0(scales, byte 0),
  code(i) = e3m2(codes, bit 6 * i)>

#mxfp8 = #bquant.format<name = "mxfp8", block = 32,
  plane codes = 32 bytes,
  plane scales = 1 byte,
  scale(g) = e8m0(scales, byte 0),
  code(i) = e4m3(codes, byte i)>

// With `scales = shared_128_rows`, one scale covers 128 x 128 elements.
#fp8_block = #bquant.format<name = "fp8_block", block = 128,
  plane codes = 128 bytes,
  plane scales = 4 bytes,
  scale(g) = f32(scales, byte 0),
  code(i) = e4m3(codes, byte i)>
