// RUN: quant-opt %s | quant-opt | FileCheck %s
// RUN: quant-opt %s --emit-bytecode | quant-opt | FileCheck %s

// CHECK-DAG: block = 32, plane groups = index, plane codes = 4 bits per element, plane zeros = 3 bits by groups, plane rows = 2 bytes per row, plane runs = 1 byte per 96 elements, plane blocks = 1 byte, code
#cells = #bquant.format<name = "cells", block = 32, plane groups = index,
  plane codes = 4 bits per 1 elements, plane zeros = 3 bits by groups, plane rows = 16 bits per row,
  plane runs = 1 byte per 96 elements, plane blocks = 1 byte per 32 elements,
  code(i) = u4(codes, bit 4 * i)>

// CHECK-DAG: #layout = #bquant.layout<tile = 8 x 1, order(row, col) = 7 - row, k_major>
#packed = #bquant.layout<tile = 8 x 1, k_major, order(row, col) = 7 - row>

// CHECK: @planes(!bquant.tensor<5x64, #cells, codes = #layout, rows = k_major>)
func.func private @planes(
  !bquant.tensor<5x64, #cells, codes = #packed, rows = #bquant.layout<tile = 1 x 1, k_major>>)
