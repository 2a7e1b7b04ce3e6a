// RUN: quant-opt %s | quant-opt | FileCheck %s
// RUN: quant-opt %s --mlir-print-op-generic | quant-opt | FileCheck %s
// RUN: quant-opt %s --emit-bytecode | quant-opt | FileCheck %s
// Tables are part of a type, so they are never left out.
// RUN: quant-opt %s --mlir-elide-elementsattrs-if-larger=1 | FileCheck %s

// Parentheses that fix the order of float operations are kept.
// CHECK: #arithmetic = #bquant.format<name = "arithmetic", block = 4, group = 2, plane p = 8 bytes,
// CHECK-SAME: scale(g) = 0.100000001 * (bf16(p, byte 2 * g) * 2.0) - (1.00000001E-10 + -3),
// CHECK-SAME: offset(g) = 0 - (f32(p, byte 4) + 1.00000002E+30),
// CHECK-SAME: code(i) = (i3(p, byte 0, bit 3 * i) + 1) * -2147 + e4m3(p, byte 7) * e8m0(p, byte 6)>
#arithmetic = #bquant.format<block = 4, group = 2, name = "arithmetic", plane p = 8 bytes,
  code(k) = ((i3(p, bit k * 3) + 1) * -2147) + e4m3(p, byte 7) * e8m0(p, byte 6),
  offset(j) = -(f32(p, bit 32) + 1.0e30),
  scale(j) = 0.1 * (bf16(p, byte j + j) * 2.) - (1.0e-10 + -3)>

// CHECK: #format = #bquant.format<block = 8, plane a = 1 byte, plane b = 16 bytes,
// CHECK-SAME: table floats = dense<[5.000000e-01, -1.000000e+00]> : tensor<2xf32>,
// CHECK-SAME: table wide = dense<{{\[}}[200, 1], [2, 3]]> : tensor<2x2xi16>,
// CHECK-SAME: scale(g) = floats[u1(a, byte 0, bit 7)] * e2m1(concat(u3(a, byte 0), u1(b, byte 0))),
// CHECK-SAME: code(i) = 2 * (if i mod 4 below 1 then (if -1 * i below -2 then 1 else 2)
// CHECK-SAME: else bit(wide[u1(b, byte 7 - i, bit 1 + (1 + i) mod 3), (i floordiv 2) mod 2], i))>
#unnamed = #bquant.format<block = 8, plane a = 1 bytes, plane b = 16 bytes,
  table floats = dense<[0.5, -1.0]> : tensor<2xf16>,
  table wide = dense<[[200, 1], [2, 3]]> : tensor<2x2xui8>,
  scale(g) = floats[u1(a, bit 7)] * e2m1(concat(u3(a, byte 0), u1(b, byte 0))),
  code(i) = 2 * if i mod 4 below 1 then if -i below -2 then 1 else 2
    else bit(wide[u1(b, byte 6 - i, bit 9 + (i + 1) mod 3), i floordiv 2 mod 2], i)>

// CHECK: #layout = #bquant.layout<tile = 2 x 4, order(row, col) = 4 * row + col>
#tiles = #bquant.layout<tile = 2x4>

// A name does not make a format the built-in one; the same description does.
// CHECK: #q8_0 = #bquant.format<name = "q8_0", block = 1, plane data = 1 byte, code(i) = i8(data, byte 0)>
#other = #bquant.format<name = "q8_0", block = 1, plane data = 1 byte, code(i) = i8(data, byte 0)>
#same = #bquant.format<name = "q8_0", block = 32, plane data = 34 bytes,
  scale(g) = f16(data, bit 0), code(i) = i8(data, bit 8 * (i + 2))>

// CHECK: @custom(!bquant.tensor<?x4, #arithmetic>, !bquant.tensor<0x8, #format, b = #layout>, !bquant.tensor<1x32, #q8_0>)
func.func private @custom(!bquant.tensor<?x4, #arithmetic>,
  !bquant.tensor<0x8, #unnamed, b = #tiles>, !bquant.tensor<1x32, #other>)

// CHECK: @builtin(!bquant.tensor<1x32, q8_0, data = shared_128_rows>)
func.func private @builtin(
  !bquant.tensor<1x32, #same, data = #bquant.layout<tile = 128 x 1, order(r, c) = 0>>)
