// RUN: quant-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a tile is rows x columns, such as 128 x 4}}
#l = #bquant.layout<tile = 128>

// -----

// expected-error @+1 {{a tile has 1 to 65536 cells, but this one is 0 x 4}}
#l = #bquant.layout<tile = 0 x 4>

// -----

// expected-error @+1 {{but this one is 1024 x 128}}
#l = #bquant.layout<tile = 1024 x 128>

// -----

// expected-error @+1 {{expected two distinct index names}}
#l = #bquant.layout<tile = 2 x 2, order(r, r) = r>

// -----

// expected-error @+1 {{the order gives place -1, but places in this tile run from 0 to at most 65535}}
#l = #bquant.layout<tile = 2 x 2, order(r, c) = r - c>

// -----

// expected-error @+1 {{the order gives place 65536}}
#l = #bquant.layout<tile = 2 x 2, order(r, c) = 65536 * r>

// -----

// expected-error @+1 {{the order gives place 1, but places in this tile run from 0 to at most 0}}
#l = #bquant.layout<tile = 1 x 1, order(r, c) = 1>

// -----

// expected-error @+1 {{a quantized tensor has up to 2 batch dimensions, rows and K, but this has rank 1}}
!t = !bquant.tensor<256, q4_0>

// -----

// expected-error @+1 {{but this has rank 5}}
!t = !bquant.tensor<1x1x1x1x32, q4_0>

// -----

// expected-error @+1 {{K is 48, which is not a positive multiple of the block of 32}}
!t = !bquant.tensor<4x48, q4_0>

// -----

// expected-error @+1 {{K is 0, which is not a positive multiple}}
!t = !bquant.tensor<4x0, q4_0>

// -----

// expected-error @+1 {{the tensor has a size of 2147483648, outside 0 to 2147483647}}
!t = !bquant.tensor<2147483648x32, q4_0>

// -----

// expected-error @+1 {{which is past the limit of 17592186044416 elements}}
!t = !bquant.tensor<1073741824x1073741824x1073741824, q4_0>

// -----

// expected-error @+1 {{unknown format 'q4_k'; the built-in ones are}}
!t = !bquant.tensor<4x256, q4_k>

// -----

// expected-error @+1 {{unknown format 'iq1_grid'}}
!t = !bquant.tensor<4x256, iq1_grid>

// -----

// expected-error @+1 {{expected a built-in name or a #bquant.format}}
!t = !bquant.tensor<4x256, #bquant.layout<tile = 1 x 1>>

// -----

// expected-error @+1 {{unknown layout 'q4_0'; the built-in ones are row_major, k_major, swizzle_128x4, shared_128_rows}}
!t = !bquant.tensor<4x256, nvfp4, scales = q4_0>

// -----

// expected-error @+1 {{the format has no plane 'data', only 'codes', 'scales'}}
!t = !bquant.tensor<4x256, nvfp4, data = row_major>

// -----

// expected-error @+1 {{plane 'scales' is given two layouts}}
!t = !bquant.tensor<4x256, nvfp4, scales = row_major, scales = swizzle_128x4>

// -----

#f = #bquant.format<block = 8, plane p = 1 byte per 2 elements, code(i) = u4(p, bit 4 * i)>
// expected-error @+1 {{K is 9, which is not a positive multiple of the shortest block of 2}}
!t = !bquant.tensor<4x9, #f>

// -----

#f = #bquant.format<block = 1, plane p = 1 byte per 4 elements, code(i) = u8(p, byte 0)>
// expected-error @+1 {{plane 'p' has no rows, so it takes no layout}}
!t = !bquant.tensor<4x8, #f, p = k_major>
