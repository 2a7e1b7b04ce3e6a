// GGUF's codebook formats. The tables are in tables.mlir.

// A value is a grid entry plus or minus 1/8. Times 8, it is an integer.
#iq1_s = #bquant.format<name = "iq1_s", block = 256, group = 32,
  plane data = 50 bytes,
  table grid = #iq1_grid,
  scale(g) = f16(data, byte 0) * (2 * u3(data, byte 35 + 2 * g, bit 4) + 1) * 0.125,
  code(i) = 8 * grid[concat(u8(data, byte 2 + i floordiv 8),
                            u3(data, byte 34 + 2 * (i floordiv 32),
                               bit 3 * ((i floordiv 8) mod 4))), i mod 8]
          + 1 - 2 * u1(data, byte 35 + 2 * (i floordiv 32), bit 7)>

// The block's f16 lies in the top nibbles of four words of group scales.
#iq1_m = #bquant.format<name = "iq1_m", block = 256, group = 16,
  plane data = 56 bytes,
  table grid = #iq1_grid,
  scale(g) = f16(concat(u4(data, byte 49, bit 4), u4(data, byte 51, bit 4),
                        u4(data, byte 53, bit 4), u4(data, byte 55, bit 4)))
           * (2 * u3(data, byte 48 + 2 * (g floordiv 4), bit 3 * (g mod 4)) + 1) * 0.125,
  code(i) = 8 * grid[concat(u8(data, byte i floordiv 8),
                            u3(data, byte 32, bit 4 * (i floordiv 8))), i mod 8]
          + 1 - 2 * u1(data, byte 32, bit 3 + 4 * (i floordiv 8))>

// Seven sign bits are stored for eight elements; `signs` adds the parity bit.
#iq2_xxs = #bquant.format<name = "iq2_xxs", block = 256, group = 32,
  plane data = 66 bytes,
  table grid = #iq2_xxs_grid,
  table signs = #even_signs,
  scale(g) = f16(data, byte 0) * (2 * u4(data, byte 9 + 8 * g, bit 4) + 1) * 0.125,
  code(i) = grid[u8(data, byte 2 + 8 * (i floordiv 32) + (i floordiv 8) mod 4), i mod 8]
          * (1 - 2 * bit(signs[u7(data, byte 6 + 8 * (i floordiv 32),
                                  bit 7 * ((i floordiv 8) mod 4))], i mod 8))>

#iq2_xs = #bquant.format<name = "iq2_xs", block = 256, group = 16,
  plane data = 74 bytes,
  table grid = #iq2_xs_grid,
  table signs = #even_signs,
  scale(g) = f16(data, byte 0) * (2 * u4(data, byte 66, bit 4 * g) + 1) * 0.125,
  code(i) = grid[u9(data, byte 2 + 2 * (i floordiv 8)), i mod 8]
          * (1 - 2 * bit(signs[u7(data, byte 3 + 2 * (i floordiv 8), bit 1)], i mod 8))>

#iq2_s = #bquant.format<name = "iq2_s", block = 256, group = 16,
  plane data = 82 bytes,
  table grid = #iq2_s_grid,
  scale(g) = f16(data, byte 0) * (2 * u4(data, byte 74, bit 4 * g) + 1) * 0.125,
  code(i) = grid[concat(u8(data, byte 2 + i floordiv 8),
                        u2(data, byte 66, bit 2 * (i floordiv 8))), i mod 8]
          * (1 - 2 * u1(data, byte 34, bit i))>

#iq3_xxs = #bquant.format<name = "iq3_xxs", block = 256, group = 32,
  plane data = 98 bytes,
  table grid = #iq3_xxs_grid,
  table signs = #even_signs,
  scale(g) = f16(data, byte 0) * (2 * u4(data, byte 69 + 4 * g, bit 4) + 1) * 0.25,
  code(i) = grid[u8(data, byte 2 + i floordiv 4), i mod 4]
          * (1 - 2 * bit(signs[u7(data, byte 66 + 4 * (i floordiv 32),
                                  bit 7 * ((i floordiv 8) mod 4))], i mod 8))>

#iq3_s = #bquant.format<name = "iq3_s", block = 256, group = 32,
  plane data = 110 bytes,
  table grid = #iq3_s_grid,
  scale(g) = f16(data, byte 0) * (2 * u4(data, byte 106, bit 4 * g) + 1),
  code(i) = grid[concat(u8(data, byte 2 + i floordiv 4),
                        u1(data, byte 66, bit i floordiv 4)), i mod 4]
          * (1 - 2 * u1(data, byte 74, bit i))>

#iq4_nl = #bquant.format<name = "iq4_nl", block = 32,
  plane data = 18 bytes,
  table values = #iq4_values,
  scale(g) = f16(data, byte 0),
  code(i) = values[u4(data, byte 2 + i mod 16, bit 4 * (i floordiv 16))]>

#iq4_xs = #bquant.format<name = "iq4_xs", block = 256, group = 32,
  plane data = 136 bytes,
  table values = #iq4_values,
  scale(g) = f16(data, byte 0)
           * (concat(u4(data, byte 4, bit 4 * g), u2(data, byte 2, bit 2 * g)) - 32),
  code(i) = values[u4(data, byte 8 + 16 * (i floordiv 32) + i mod 16,
                      bit 4 * ((i floordiv 16) mod 2))]>
