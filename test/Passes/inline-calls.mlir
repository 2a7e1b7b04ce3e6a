// RUN: quant-opt %s --bquant-inline-calls --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=call --implicit-check-not=private

func.func private @swap(%a: tensor<8xf32>, %b: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %e = call @exp(%a) : (tensor<8xf32>) -> tensor<8xf32>
  return %b, %e : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: func @f
// CHECK-NEXT: %[[E:.*]] = math.exp %arg0
// CHECK-NEXT: return %arg1, %[[E]]
func.func @f(%x: tensor<8xf32>, %y: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %r:2 = call @swap(%x, %y) : (tensor<8xf32>, tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  return %r#0, %r#1 : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: func @exp
func.func @exp(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func private @forever() {
  // expected-error @below {{the calls in 'f' are recursive}}
  call @forever() : () -> ()
  return
}

func.func @f() {
  call @forever() : () -> ()
  return
}

// -----

func.func private @elsewhere()

func.func @f() {
  // expected-error @below {{cannot inline 'elsewhere'}}
  call @elsewhere() : () -> ()
  return
}
