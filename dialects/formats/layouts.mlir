// Layouts of a plane.

#row_major = #bquant.layout<tile = 1 x 1>

// All rows' cells for the first elements, then for the next: a transposed matrix.
#k_major = #bquant.layout<tile = 1 x 1, k_major>

// The order in which Blackwell's tensor cores read block scales.
#swizzle_128x4 = #bquant.layout<tile = 128 x 4,
  order(row, col) = 16 * (row mod 32) + 4 * (row floordiv 32) + col>

// One cell serves 128 rows.
#shared_128_rows = #bquant.layout<tile = 128 x 1, order(row, col) = 0>
