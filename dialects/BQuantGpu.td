//===- BQuantGpu.td - What gpu and nvgpu lack --------------*- tablegen -*-===//

#ifndef BQUANT_GPU_TD
#define BQUANT_GPU_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def BQuantGpu_Dialect : Dialect {
  let name = "bquant_gpu";
  let cppNamespace = "::bquant";
  let summary = "The few GPU operations that upstream's dialects lack";
  let description = [{
    These ops appear in kernels only, beside those of `gpu` and `nvgpu`, and
    `convert-bquant-to-nvvm` lowers them. A `gpu.func` may carry two integers:

    | Attribute | Meaning |
    |---|---|
    | `bquant_gpu.shared_bytes` | The dynamic shared memory that it is launched with. |
    | `bquant_gpu.resident_blocks` | Blocks that must fit on an SM together, which bounds the registers. |
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

class BQuantGpu_Op<string mnemonic, list<Trait> traits = []>
    : Op<BQuantGpu_Dialect, mnemonic, traits>;

def BQuantGpu_Bytes : MemRefRankOf<[I8], [1]>;

def BQuantGpu_AddressOp : BQuantGpu_Op<"address", [Pure]> {
  let summary = "Points at one byte of a buffer";
  let description = [{
    NVVM ops take pointers. The result is a `!llvm.ptr<1>` for global memory,
    and a `!llvm.ptr<3>` or (as the cluster sees it) `!llvm.ptr<7>` for shared.

    ```mlir
    %p = bquant_gpu.address %weights[%offset] : memref<?xi8> -> !llvm.ptr<1>
    ```
  }];
  let arguments = (ins BQuantGpu_Bytes:$buffer, Index:$index);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $buffer `[` $index `]` attr-dict `:` type($buffer) `->` type($result)
  }];
  let hasVerifier = 1;
}

def BQuantGpu_WaitPhaseOp : BQuantGpu_Op<"wait_phase"> {
  let summary = "Waits until a barrier's phase is complete";
  let description = [{
    Blocks the thread until the phase of that `parity` of the `mbarrier` at
    `buffer[index]` is complete. It suspends on sm_90 and later, and polls below.

    ```mlir
    bquant_gpu.wait_phase %shared[%offset], %parity : memref<?xi8, #gpu.address_space<workgroup>>
    ```
  }];
  let arguments = (ins BQuantGpu_Bytes:$buffer, Index:$index, I32:$parity);
  let assemblyFormat = [{
    $buffer `[` $index `]` `,` $parity attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

#endif // BQUANT_GPU_TD
