// RUN: quant-opt %s --split-input-file --verify-diagnostics

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<32xf32>) {
  // expected-error @+1 {{the input has up to 2 batch dimensions, columns and K, but this is [32]}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x32, q4_0>, tensor<32xf32> -> tensor<8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<?x64xf32>) {
  // expected-error @+1 {{K is 32 in the weights, but 64 in the input}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x32, q4_0>, tensor<?x64xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x?, q4_0>, %x: tensor<?x48xf32>) {
  // expected-error @+1 {{K is 48, which is not a positive multiple of the block of 32}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x?, q4_0>, tensor<?x48xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x16, nvfp4>, %x: !bquant.tensor<?x?, q8>) {
  // expected-error @+1 {{K is 16, which is not a positive multiple of the block of 32}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x16, nvfp4>, !bquant.tensor<?x?, q8> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<3000000000x32xf32>) {
  // expected-error @+1 {{the input has a size of 3000000000, outside 0 to 2147483647}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x32, q4_0>, tensor<3000000000x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<?x32xf32>) {
  // expected-error @+1 {{the result has the shape [?, 9], but must have [?, 8]}}
  %r = bquant.matmul %w, %x : !bquant.tensor<8x32, q4_0>, tensor<?x32xf32> -> tensor<?x9xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x32xf32>) {
  // expected-error @+1 {{the weights have 1 batch dimensions, but the input has 0}}
  %r = bquant.matmul %w, %x : !bquant.tensor<4x8x32, q4_0>, tensor<?x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<6x?x32xf32>) {
  // expected-error @+1 {{batch dimension 0 has size 6, which is not a multiple of 4, the size that it repeats}}
  %r = bquant.matmul %w, %x : !bquant.tensor<4x8x32, q4_0>, tensor<6x?x32xf32> -> tensor<6x?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x?x32xf32>) {
  // expected-error @+1 {{batch dimension 0 has size 6, which is not a multiple of 4}}
  %r = bquant.matmul %w, %x : !bquant.tensor<4x8x32, q4_0>, tensor<?x?x32xf32> -> tensor<6x?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<?x32xf32>, %mix: tensor<?x2xf32>) {
  // expected-error @+1 {{has 'mix' without 'ids'}}
  %r = bquant.matmul %w, %x mix(%mix : tensor<?x2xf32>) : !bquant.tensor<8x32, q4_0>, tensor<?x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<?x32xf32>, %weight_scale: tensor<4xf32>) {
  // expected-error @+1 {{'weight_scale' has the shape [4], but must have [] or [8]}}
  %r = bquant.matmul %w, %x weight_scale(%weight_scale : tensor<4xf32>) : !bquant.tensor<8x32, q4_0>, tensor<?x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<4x?x32xf32>, %bias: tensor<8xf32>) {
  // expected-error @+1 {{'bias' has the shape [8], but must have [4, 8]}}
  %r = bquant.matmul %w, %x bias(%bias : tensor<8xf32>) : !bquant.tensor<4x8x32, q4_0>, tensor<4x?x32xf32> -> tensor<4x?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %x: tensor<?x32xf32>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{with 'ids' the weights are [experts, M, K], not [8, 32]}}
  %r = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>) : !bquant.tensor<8x32, q4_0>, tensor<?x32xf32> -> tensor<?x2x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x32xf32>, %ids: tensor<?xi32>) {
  // expected-error @+1 {{'ids' is [tokens, slots], not [?]}}
  %r = bquant.matmul %w, %x ids(%ids : tensor<?xi32>) : !bquant.tensor<4x8x32, q4_0>, tensor<?x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x3x32xf32>, %ids: tensor<?x2xi32>) {
  // expected-error @+1 {{the input has the shape [?, 3, 32], but must have [?, 32] or [?, 1, 32] or [?, 2, 32]}}
  %r = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>) : !bquant.tensor<4x8x32, q4_0>, tensor<?x3x32xf32> -> tensor<?x2x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x32xf32>, %ids: tensor<?x2xi32>, %mix: tensor<?x3xf32>) {
  // expected-error @+1 {{'mix' has the shape [?, 3], but must have [?, 2]}}
  %r = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>) mix(%mix : tensor<?x3xf32>) : !bquant.tensor<4x8x32, q4_0>, tensor<?x32xf32> -> tensor<?x8xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %x: tensor<?x32xf32>, %ids: tensor<?x2xi32>, %mix: tensor<?x2xf32>) {
  // expected-error @+1 {{the result has the shape [?, 2, 8], but must have [?, 8]}}
  %r = bquant.matmul %w, %x ids(%ids : tensor<?x2xi32>) mix(%mix : tensor<?x2xf32>) : !bquant.tensor<4x8x32, q4_0>, tensor<?x32xf32> -> tensor<?x2x8xf32>
  return
}

// -----

func.func @f(%x: tensor<?x32xf32>) {
  // expected-error @+1 {{cannot write this format: it has an offset}}
  %r = bquant.quantize %x : tensor<?x32xf32> to !bquant.tensor<?x32, q4_1>
  return
}

// -----

func.func @f(%x: tensor<?x32xf32>) {
  // expected-error @+1 {{cannot write this format: its code is not one field of i2 to i16, e2m1 or e4m3}}
  %r = bquant.quantize %x : tensor<?x32xf32> to !bquant.tensor<?x32, q4_0>
  return
}

// -----

func.func @f(%x: tensor<?x32xf32>) {
  // expected-error @+1 {{cannot write this format: its scale is not one float field}}
  %r = bquant.quantize %x : tensor<?x32xf32> to !bquant.tensor<?x32, fp8>
  return
}

// -----

func.func @f(%x: tensor<?x32xf32>) {
  // expected-error @+1 {{bit 0 of byte 2 of plane 'data' belongs to 0 codes or scales, not to one}}
  %r = bquant.quantize %x : tensor<?x32xf32> to !bquant.tensor<?x32, q8_1>
  return
}

// -----

#f = #bquant.format<block = 2, plane p = 2 bytes, scale(g) = f16(p, byte 0), code(i) = i8(p, byte i)>
func.func @f(%x: tensor<?x32xf32>) {
  // expected-error @+1 {{bit 0 of byte 0 of plane 'p' belongs to 2 codes or scales, not to one}}
  %r = bquant.quantize %x : tensor<?x32xf32> to !bquant.tensor<?x32, #f>
  return
}

// -----

func.func @f(%x: tensor<?x64xf32>) {
  // expected-error @+1 {{the input has the shape [?, 64], but must have [?, 32]}}
  %r = bquant.quantize %x : tensor<?x64xf32> to !bquant.tensor<?x32, q8>
  return
}

// -----

func.func @f(%x: tensor<?x48xf32>) {
  // expected-error @+1 {{K is 48, which is not a positive multiple of the block of 32}}
  %r = bquant.quantize %x : tensor<?x48xf32> to !bquant.tensor<?x?, q8>
  return
}

// -----

func.func @f(%x: tensor<?x128xf32>) {
  // expected-error @+1 {{cannot write plane 'scales', whose layout gives several blocks one place}}
  %r = bquant.quantize %x : tensor<?x128xf32> to !bquant.tensor<?x128, fp8_block, scales = shared_128_rows>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{the result has the shape [8, 64], but must have [8, 32]}}
  %r = bquant.dequantize %w : !bquant.tensor<8x32, q4_0> to tensor<8x64xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x?, q4_0>) {
  // expected-error @+1 {{K is 48, which is not a positive multiple of the block of 32}}
  %r = bquant.dequantize %w : !bquant.tensor<8x?, q4_0> to tensor<8x48xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %scale: tensor<8xf32>) {
  // expected-error @+1 {{'scale' has the shape [8], but must have [] or [4] or [4, 8]}}
  %r = bquant.dequantize %w scale(%scale : tensor<8xf32>) : !bquant.tensor<4x8x32, q4_0> to tensor<4x8x32xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<4x8x32, q4_0>, %rows: tensor<?xi32>) {
  // expected-error @+1 {{with 'rows' the source is a matrix, not [4, 8, 32]}}
  %r = bquant.dequantize %w rows(%rows : tensor<?xi32>) : !bquant.tensor<4x8x32, q4_0> to tensor<?x32xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>, %rows: tensor<i32>) {
  // expected-error @+1 {{'rows' has rank 1 or 2, not 0}}
  %r = bquant.dequantize %w rows(%rows : tensor<i32>) : !bquant.tensor<8x32, q4_0> to tensor<32xf32>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{cannot change the format}}
  %r = bquant.relayout %w : !bquant.tensor<8x32, q4_0> to !bquant.tensor<8x32, q8_0>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{the result has the shape [9, 32], but must have [8, 32]}}
  %r = bquant.relayout %w : !bquant.tensor<8x32, q4_0> to !bquant.tensor<9x32, q4_0>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, nvfp4>) {
  // expected-error @+1 {{cannot write plane 'scales'}}
  %r = bquant.relayout %w : !bquant.tensor<8x32, nvfp4> to !bquant.tensor<8x32, nvfp4, scales = shared_128_rows>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{needs static row counts}}
  %r = bquant.slice %w from 0 : !bquant.tensor<8x32, q4_0> to !bquant.tensor<?x32, q4_0>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x64, q4_0>) {
  // expected-error @+1 {{may change only the number of rows}}
  %r = bquant.slice %w from 0 : !bquant.tensor<8x64, q4_0> to !bquant.tensor<4x32, q4_0>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{reaches row 8, but the source has 8 rows}}
  %r = bquant.slice %w from 2 step 2 : !bquant.tensor<8x32, q4_0> to !bquant.tensor<4x32, q4_0>
  return
}

// -----

func.func @f(%w: !bquant.tensor<8x32, q4_0>) {
  // expected-error @+1 {{'from' and 'step' are at most 2147483647}}
  %r = bquant.slice %w from 0 step 4611686018427387904 : !bquant.tensor<8x32, q4_0> to !bquant.tensor<5x32, q4_0>
  return
}

// -----

func.func @f(%s: tensor<f32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{needs a source of rank 1 or more}}
  %r = bquant.gather %s ids(%i : tensor<2xi32>) : tensor<f32> to tensor<2xf32>
  return
}

// -----

func.func @f(%s: tensor<4x8xf32>, %i: tensor<2xi32>) {
  // expected-error @+1 {{the result has the shape [4, 8], but must have [2, 8]}}
  %r = bquant.gather %s ids(%i : tensor<2xi32>) : tensor<4x8xf32> to tensor<4x8xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %n: index) {
  // expected-error @+1 {{has 2 sizes, but the source has rank 1}}
  %r = bquant.repeat %s sizes(%n, %n) : tensor<4xf32> to tensor<?xf32>
  return
}

// -----

func.func @f(%s: tensor<4x8xf32>, %n: index) {
  // expected-error @+1 {{the result has the shape [?, 16], but must have [?, 8]}}
  %r = bquant.repeat %s sizes(%n) : tensor<4x8xf32> to tensor<?x16xf32>
  return
}

// -----

func.func @f(%s: tensor<4xf32>, %n: index) {
  // expected-error @+1 {{batch dimension 0 has size 6, which is not a multiple of 4}}
  %r = bquant.repeat %s sizes(%n) : tensor<4xf32> to tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{cannot take 5 elements from a row of 4}}
  %best, %ids = bquant.top_k %x : tensor<2x4xf32> -> tensor<2x5xf32>, tensor<2x5xi32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{a static k of at least 1}}
  %best, %ids = bquant.top_k %x : tensor<2x4xf32> -> tensor<2x?xf32>, tensor<2x?xi64>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{'values' has the shape}}
  %best, %ids = bquant.top_k %x : tensor<2x4xf32> -> tensor<2x3xf32>, tensor<2x2xi32>
  return
}

// -----

#f = #bquant.format<block = 4, plane p = 1 byte per element, code(i) = u8(p, byte i)>
func.func @f(%w: !bquant.tensor<2x8, #f>, %order: tensor<8xi32>) {
  // expected-error @+1 {{as the format has no index}}
  %r = bquant.relayout %w columns(%order : tensor<8xi32>) : !bquant.tensor<2x8, #f> to !bquant.tensor<2x8, #f>
  return
}

// -----

#f = #bquant.format<block = 4, plane g = index, plane p = 4 bytes, code(i) = u8(p, byte i)>
func.func @f(%w: !bquant.tensor<2x8, #f>, %order: tensor<8xi32>) {
  // expected-error @+1 {{plane 'p' neither follows the index nor gives each element bits of its own}}
  %r = bquant.relayout %w columns(%order : tensor<8xi32>) : !bquant.tensor<2x8, #f> to !bquant.tensor<2x8, #f>
  return
}

// -----

#f = #bquant.format<block = 4, plane g = index, plane p = 1 byte per 2 elements, code(i) = u4(p, byte i floordiv 2, bit 4 - 4 * (i mod 2))>
func.func @f(%w: !bquant.tensor<2x8, #f>, %order: tensor<8xi32>) {
  // expected-error @+1 {{depends on its place in the block}}
  %r = bquant.relayout %w columns(%order : tensor<8xi32>) : !bquant.tensor<2x8, #f> to !bquant.tensor<2x8, #f>
  return
}

// -----

#f = #bquant.format<block = 4, plane g = index, plane p = 1 byte per element, code(i) = u8(p, byte i)>
func.func @f(%w: !bquant.tensor<2x8, #f>, %order: tensor<8xi32>) {
  // expected-error @+1 {{must give the source's format without its index}}
  %r = bquant.relayout %w columns(%order : tensor<8xi32>) : !bquant.tensor<2x8, #f> to !bquant.tensor<2x8, f16>
  return
}

// -----

#f = #bquant.format<block = 1, plane p = 4 bits, code(i) = u4(p, bit 0)>
func.func @f(%w: !bquant.tensor<2x8, #f>) {
  // expected-error @+1 {{cannot write plane 'p', whose cells are not whole bytes, unless it is row-major}}
  %r = bquant.relayout %w : !bquant.tensor<2x8, #f> to !bquant.tensor<2x8, #f, p = k_major>
  return
}
