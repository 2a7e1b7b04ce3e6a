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

class BQuantGpu_Fragment<int length, Type element>
    : FixedVectorOfLengthAndType<[length], [element]>,
      BuildableType<"::mlir::VectorType::get(" # length # ", " # element.builderCall # ")">;
def BQuantGpu_ScaleType : TypeAttrOf<AnyTypeOf<[F8E4M3FN, F8E8M0FNU]>>;

def BQuantGpu_ScaledMmaOp : BQuantGpu_Op<"scaled_mma"> {
  let summary = "Multiplies FP4 fragments with their block scales";
  let description = [{
    A warp adds the product of 16 rows and 8 columns of 64 e2m1 numbers to
    `sums`; fragments are those of PTX's `mma.m16n8k64`. `f8E4M3FN` scales cover
    16 numbers each and have no sign. `f8E8M0FNU` scales cover 32, so two of a
    word's four are used, from `first_byte` on.

    Lane `4 g + t` gives the scales of row `g + 8 (t mod 2)` if `t / 2` is
    `a_thread`, and those of column `g` if `t` is `b_thread`. For sm_120a and
    sm_121a.

    ```mlir
    %next = bquant_gpu.scaled_mma %a * %a_scales, %b * %b_scales, %sums
        {scale_type = f8E4M3FN, first_byte = 0, a_thread = 1, b_thread = 0}
    ```
  }];
  let arguments = (ins
    BQuantGpu_Fragment<4, I32>:$a, I32:$a_scales,
    BQuantGpu_Fragment<2, I32>:$b, I32:$b_scales,
    BQuantGpu_Fragment<4, F32>:$sums,
    BQuantGpu_ScaleType:$scale_type, I64Attr:$first_byte,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<1>]>:$a_thread,
    ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<3>]>:$b_thread);
  let results = (outs BQuantGpu_Fragment<4, F32>:$result);
  let assemblyFormat = [{
    $a `*` $a_scales `,` $b `*` $b_scales `,` $sums attr-dict
  }];
  let hasVerifier = 1;
}

def BQuantGpu_ScaledMmaAsyncOp : BQuantGpu_Op<"scaled_mma_async"> {
  let summary = "Starts an FP4 product whose sums and scales are in tensor memory";
  let description = [{
    One thread starts the product of 128 rows and `columns` columns of 64 e2m1
    numbers. `a` and `b` are descriptors of K-major tiles in shared memory;
    `sums` and the scales are addresses in tensor memory. The sums are
    overwritten unless `accumulates`. Scales are as for `scaled_mma`, and
    `nvvm.tcgen05.commit` signals the end. For sm_100a and sm_103a.

    ```mlir
    bquant_gpu.scaled_mma_async %a * %a_scales, %b * %b_scales, %sums, %accumulates
        {scale_type = f8E8M0FNU, first_byte = 2, columns = 8}
    ```
  }];
  let arguments = (ins
    I64:$a, I32:$a_scales, I64:$b, I32:$b_scales, I32:$sums, I1:$accumulates,
    BQuantGpu_ScaleType:$scale_type, I64Attr:$first_byte, I64Attr:$columns);
  let assemblyFormat = [{
    $a `*` $a_scales `,` $b `*` $b_scales `,` $sums `,` $accumulates attr-dict
  }];
  let hasVerifier = 1;
}

#endif // BQUANT_GPU_TD
