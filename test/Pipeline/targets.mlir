// RUN: quant-compile %s --function=decode --target=sm_80 | FileCheck %s --check-prefixes=ALL,ASYNC -DSM=sm_80 --implicit-check-not=bulk --implicit-check-not=griddepcontrol
// RUN: quant-compile %s --function=decode --target=sm_86 | FileCheck %s --check-prefixes=ALL,ASYNC -DSM=sm_86 --implicit-check-not=bulk
// RUN: quant-compile %s --function=decode --target=sm_89 | FileCheck %s --check-prefixes=ALL,ASYNC -DSM=sm_89 --implicit-check-not=bulk
// RUN: quant-compile %s --function=decode --target=sm_90 | FileCheck %s --check-prefixes=ALL,BULK -DSM=sm_90
// RUN: quant-compile %s --function=few --target=sm_80 | FileCheck %s --check-prefix=FEW
// RUN: quant-compile %s --function=many --target=sm_90a | FileCheck %s --check-prefix=MANY
// RUN: quant-compile %s --target=sm_86 --emit=cubin -o %t.cubin
// RUN: cuobjdump --list-elf %t.cubin | FileCheck %s --check-prefix=CUBIN

// ALL: .target [[SM]]
// ALL: .entry decode__product
// ALL-DAG: dp4a
// ASYNC-DAG: cp.async.cg.shared.global
// BULK-DAG: cp.async.bulk
// BULK-DAG: griddepcontrol.wait
// BULK-DAG: griddepcontrol.launch_dependents
// FEW: mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32
// MANY: wgmma.mma_async.sync.aligned.m64n{{[0-9]+}}k16.f32.bf16.bf16
// CUBIN: sm_86

!w = !bquant.tensor<4096x4096, q4_K>

func.func @decode(%w: !w, %x: tensor<1x4096xf32>) -> tensor<1x4096xf32> {
  %q = bquant.quantize %x : tensor<1x4096xf32> to !bquant.tensor<1x4096, q8>
  %y = bquant.matmul %w, %q : !w, !bquant.tensor<1x4096, q8> -> tensor<1x4096xf32>
  return %y : tensor<1x4096xf32>
}

func.func @few(%w: !w, %x: tensor<8x4096xf32>) -> tensor<8x4096xf32> {
  %q = bquant.quantize %x : tensor<8x4096xf32> to !bquant.tensor<8x4096, q8>
  %y = bquant.matmul %w, %q : !w, !bquant.tensor<8x4096, q8> -> tensor<8x4096xf32>
  return %y : tensor<8x4096xf32>
}

func.func @many(%w: !w, %x: tensor<512x4096xbf16>) -> tensor<512x4096xbf16> {
  %y = bquant.matmul %w, %x : !w, tensor<512x4096xbf16> -> tensor<512x4096xbf16>
  return %y : tensor<512x4096xbf16>
}
