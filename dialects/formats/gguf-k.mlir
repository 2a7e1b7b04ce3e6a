// GGUF's K-quants: a small integer per group, times an f16 per block.

#q2_K = #bquant.format<name = "q2_K", block = 256, group = 16,
  plane data = 84 bytes,
  scale(g) = f16(data, byte 80) * u4(data, byte g),
  offset(g) = 0 - f16(data, byte 82) * u4(data, byte g, bit 4),
  code(i) = u2(data, byte 16 + 32 * (i floordiv 128) + i mod 32,
               bit 2 * ((i floordiv 32) mod 4))>

#q3_K = #bquant.format<name = "q3_K", block = 256, group = 16,
  plane data = 110 bytes,
  scale(g) = f16(data, byte 108)
           * (concat(u4(data, byte 96 + g mod 8, bit 4 * (g floordiv 8)),
                     u2(data, byte 104 + g mod 4, bit 2 * (g floordiv 4))) - 32),
  code(i) = concat(u2(data, byte 32 + 32 * (i floordiv 128) + i mod 32,
                      bit 2 * ((i floordiv 32) mod 4)),
                   u1(data, byte i mod 32, bit i floordiv 32)) - 4>

// Bytes 4 to 15 hold sixteen 6-bit numbers. Those of groups 4 to 7 have their
// top two bits above those of groups 0 to 3.
#q4_K = #bquant.format<name = "q4_K", block = 256, group = 32,
  plane data = 144 bytes,
  scale(g) = f16(data, byte 0)
           * (if g below 4 then u6(data, byte 4 + g)
              else concat(u4(data, byte 8 + g), u2(data, byte g, bit 6))),
  offset(g) = 0 - f16(data, byte 2)
            * (if g below 4 then u6(data, byte 8 + g)
               else concat(u4(data, byte 8 + g, bit 4), u2(data, byte 4 + g, bit 6))),
  code(i) = u4(data, byte 16 + 32 * (i floordiv 64) + i mod 32,
               bit 4 * ((i floordiv 32) mod 2))>

#q5_K = #bquant.format<name = "q5_K", block = 256, group = 32,
  plane data = 176 bytes,
  scale(g) = f16(data, byte 0)
           * (if g below 4 then u6(data, byte 4 + g)
              else concat(u4(data, byte 8 + g), u2(data, byte g, bit 6))),
  offset(g) = 0 - f16(data, byte 2)
            * (if g below 4 then u6(data, byte 8 + g)
               else concat(u4(data, byte 8 + g, bit 4), u2(data, byte 4 + g, bit 6))),
  code(i) = concat(u4(data, byte 48 + 32 * (i floordiv 64) + i mod 32,
                      bit 4 * ((i floordiv 32) mod 2)),
                   u1(data, byte 16 + i mod 32, bit i floordiv 32))>

#q6_K = #bquant.format<name = "q6_K", block = 256, group = 16,
  plane data = 210 bytes,
  scale(g) = f16(data, byte 208) * i8(data, byte 192 + g),
  code(i) = concat(u4(data, byte 64 * (i floordiv 128) + i mod 64,
                      bit 4 * ((i floordiv 64) mod 2)),
                   u2(data, byte 128 + 32 * (i floordiv 128) + i mod 32,
                      bit 2 * ((i floordiv 32) mod 4))) - 32>
