// RUN: quant-opt %s --bquant-box-operands | FileCheck %s
// RUN: not quant-opt %s --bquant-form-dispatches 2>&1 | FileCheck %s --check-prefix=ORDER
// ORDER: operand of type {{.*}} must first go through bquant-box-operands

// CHECK-LABEL: func @scalars(%arg0: tensor<f16> {bquant.name = "gain"}, %arg1: tensor<i64>) -> (tensor<f16>, tensor<i64>)
// CHECK: %[[GAIN:.*]] = tensor.extract %arg0[]
// CHECK: %[[WIDE:.*]] = tensor.extract %arg1[]
// CHECK: arith.index_cast %[[WIDE]] : i64 to index
// CHECK: tensor.splat %[[GAIN]] : tensor<f16>
func.func @scalars(%gain: f16 {bquant.name = "gain"}, %place: index) -> (f16, index) {
  return %gain, %place : f16, index
}

// CHECK-LABEL: func @masks(%arg0: tensor<?xi8>) -> tensor<?xi8>
// CHECK: %[[MASK:.*]] = arith.cmpi ne, %arg0
// CHECK: arith.extui %[[MASK]] : tensor<?xi1> to tensor<?xi8>
func.func @masks(%mask: tensor<?xi1>) -> tensor<?xi1> {
  return %mask : tensor<?xi1>
}

// CHECK-LABEL: func @plain(%arg0: tensor<4xi8>) -> tensor<4xi8>
// CHECK-NEXT: return %arg0
func.func @plain(%x: tensor<4xi8>) -> tensor<4xi8> {
  return %x : tensor<4xi8>
}
