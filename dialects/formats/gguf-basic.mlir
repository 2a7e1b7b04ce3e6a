// GGUF formats with one level of scales.

#q1_0 = #bquant.format<name = "q1_0", block = 128,
  plane data = 18 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = 2 * u1(data, byte 2, bit i) - 1>

#q2_0 = #bquant.format<name = "q2_0", block = 64,
  plane data = 18 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = u2(data, byte 2, bit 2 * i) - 1>

#q4_0 = #bquant.format<name = "q4_0", block = 32,
  plane data = 18 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = u4(data, byte 2 + i mod 16, bit 4 * (i floordiv 16)) - 8>

#q4_1 = #bquant.format<name = "q4_1", block = 32,
  plane data = 20 bytes,
  scale(g) = f16(data, byte 0),
  offset(g) = f16(data, byte 2),
  code(i) = u4(data, byte 4 + i mod 16, bit 4 * (i floordiv 16))>

#q5_0 = #bquant.format<name = "q5_0", block = 32,
  plane data = 22 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = concat(u4(data, byte 6 + i mod 16, bit 4 * (i floordiv 16)),
                   u1(data, byte 2, bit i)) - 16>

#q5_1 = #bquant.format<name = "q5_1", block = 32,
  plane data = 24 bytes,
  scale(g) = f16(data, byte 0),
  offset(g) = f16(data, byte 2),
  code(i) = concat(u4(data, byte 8 + i mod 16, bit 4 * (i floordiv 16)),
                   u1(data, byte 4, bit i))>

#q8_0 = #bquant.format<name = "q8_0", block = 32,
  plane data = 34 bytes,
  scale(g) = f16(data, byte 0),
  code(i) = i8(data, byte 2 + i)>

// A byte holds five base-3 digits; the last four bytes hold four each.
#tq1_0 = #bquant.format<name = "tq1_0", block = 256,
  plane data = 54 bytes,
  table digits = #ternary_digits,
  scale(g) = f16(data, byte 52),
  code(i) = if i below 160 then digits[u8(data, byte i mod 32), (i floordiv 32) mod 5]
       else if i below 240 then digits[u8(data, byte 32 + i mod 16), (i floordiv 16) mod 5]
       else digits[u8(data, byte 48 + i mod 4), (i floordiv 4) mod 4]>

#tq2_0 = #bquant.format<name = "tq2_0", block = 256,
  plane data = 66 bytes,
  scale(g) = f16(data, byte 64),
  code(i) = u2(data, byte 32 * (i floordiv 128) + i mod 32,
               bit 2 * ((i floordiv 32) mod 4)) - 1>

// The two FP4 formats double their codes, which makes them integers, and halve
// their scales. ggml reads no scale as NaN, hence the tables.
#gguf_mxfp4 = #bquant.format<name = "gguf_mxfp4", block = 32,
  plane data = 17 bytes,
  table scales = #halved_e8m0,
  table values = #doubled_e2m1,
  scale(g) = scales[u8(data, byte 0)],
  code(i) = values[u4(data, byte 1 + i mod 16, bit 4 * (i floordiv 16))]>

#gguf_nvfp4 = #bquant.format<name = "gguf_nvfp4", block = 64, group = 16,
  plane data = 36 bytes,
  table scales = #halved_ue4m3,
  table values = #doubled_e2m1,
  scale(g) = scales[u8(data, byte g)],
  code(i) = values[u4(data, byte 4 + 8 * (i floordiv 16) + i mod 8,
                      bit 4 * ((i floordiv 8) mod 2))]>
