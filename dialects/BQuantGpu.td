//===- BQuantGpu.td - What gpu and nvgpu lack --------------*- tablegen -*-===//

#ifndef BQUANT_GPU_TD
#define BQUANT_GPU_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def BQuantGpu_Dialect : Dialect {
  let name = "bquant_gpu";
  let cppNamespace = "::bquant";
  let summary = "The GPU operations that upstream's dialects lack";
  let description = [{
    These ops appear in kernels only, beside those of `gpu` and `nvgpu`, and
    `convert-bquant-to-nvvm` lowers them. Memory is a `memref<?xi8>` and the index of a
    byte. The barriers are not `nvgpu`'s, since sm_80 must poll them, and neither is
    `wgmma`, since it takes its weights from registers.

    A `gpu.func` may carry two integers:

    | Attribute | Meaning |
    |---|---|
    | `bquant_gpu.shared_bytes` | The dynamic shared memory that it is launched with. |
    | `bquant_gpu.resident_blocks` | Blocks that must fit on an SM together, which bounds the registers. |
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

class BQuantGpu_Op<string mnemonic, list<Trait> traits = []>
    : Op<BQuantGpu_Dialect, mnemonic, traits>;

// No operands and no results.
class BQuantGpu_BareOp<string mnemonic> : BQuantGpu_Op<mnemonic> {
  let assemblyFormat = "attr-dict";
}

def BQuantGpu_Bytes : MemRefRankOf<[I8], [1]>;

def BQuantGpu_SharedBytes : Type<
    And<[BQuantGpu_Bytes.predicate, CPred<"::bquant::isShared($_self)">]>,
    "shared memory", "::mlir::MemRefType">,
    BuildableType<"::bquant::getSharedBytesType($_builder.getContext())">;

class BQuantGpu_Fragment<int length, Type element>
    : FixedVectorOfLengthAndType<[length], [element]>,
      BuildableType<"::mlir::VectorType::get(" # length # ", " # element.builderCall # ")">;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

def BQuantGpu_AddressOp : BQuantGpu_Op<"address", [Pure]> {
  let summary = "Points at one byte of a buffer";
  let description = [{
    NVVM ops take pointers, so this stands beside them alone. The result is a `!llvm.ptr<1>` for global memory,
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

def BQuantGpu_SharedAddressOp : BQuantGpu_Op<"shared_address", [Pure]> {
  let summary = "The number by which descriptors name a byte of shared memory";
  let arguments = (ins BQuantGpu_SharedBytes:$buffer, Index:$index);
  let results = (outs I32:$result);
  let assemblyFormat = "$buffer `[` $index `]` attr-dict";
}

def BQuantGpu_ConstantBytesOp : BQuantGpu_Op<"constant_bytes", [Pure]> {
  let summary = "Read-only global memory, aligned to 16 bytes";
  let description = "`bquant-outline-kernels` makes a `memref.global` of it.";
  let arguments = (ins SignlessIntElementsAttr<8>:$value);
  let results = (outs BQuantGpu_Bytes:$result);
  let assemblyFormat = "attr-dict $value `->` type($result)";
}

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

def BQuantGpu_BallotOp : BQuantGpu_Op<"ballot"> {
  let summary = "Bit i is lane i's condition; all lanes take part";
  let arguments = (ins I1:$condition);
  let results = (outs I32:$result);
  let assemblyFormat = "$condition attr-dict";
}

def BQuantGpu_ElectOp : BQuantGpu_BareOp<"elect"> {
  let summary = "True in one lane, always the same; all lanes take part";
  let results = (outs I1:$result);
}

def BQuantGpu_SyncWarpOp : BQuantGpu_BareOp<"sync_warp"> {
  let summary = "Waits for all lanes of the warp";
}

def BQuantGpu_SyncThreadsOp : BQuantGpu_Op<"sync_threads"> {
  let summary = "Waits for some whole warps, at one of the block's 16 barriers";
  let arguments = (ins I32:$barrier, ConfinedAttr<I32Attr, [IntPositive]>:$threads);
  let assemblyFormat = "$threads `at` $barrier attr-dict";
  let hasVerifier = 1;
}

def BQuantGpu_SetRegistersOp : BQuantGpu_Op<"set_registers"> {
  let summary = "Has a warpgroup hand registers back to the SM, or `raise` its limit";
  let arguments = (ins
    ConfinedAttr<I32Attr, [IntMinValue<24>, IntMaxValue<256>]>:$count, UnitAttr:$raises);
  let assemblyFormat = "(`raise` $raises^)? $count attr-dict";
}

def BQuantGpu_WaitForPredecessorOp : BQuantGpu_BareOp<"wait_for_predecessor"> {
  let summary = "Waits until the preceding kernel has ended";
}

def BQuantGpu_ReleaseSuccessorOp : BQuantGpu_BareOp<"release_successor"> {
  let summary = "Lets the next kernel start";
}

def BQuantGpu_FenceDeviceOp : BQuantGpu_BareOp<"fence_device"> {
  let summary = "Waits until all of the card can see the thread's stores";
}

//===----------------------------------------------------------------------===//
// Bits
//===----------------------------------------------------------------------===//

class BQuantGpu_WordOp<string mnemonic> : BQuantGpu_Op<mnemonic, [Pure]> {
  let results = (outs I32:$result);
  let assemblyFormat = "operands attr-dict";
}

def BQuantGpu_PermuteBytesOp : BQuantGpu_WordOp<"permute_bytes"> {
  let summary = "Picks four of the eight bytes of two words";
  let description = [{
    Nibble i of `selector` picks byte i of the result. Its top bit asks for that byte's
    sign instead.
  }];
  let arguments = (ins I32:$low, I32:$high, I32:$selector);
}

def BQuantGpu_FunnelShiftOp : BQuantGpu_WordOp<"funnel_shift"> {
  let summary = "The low word of `high:low >> (shift mod 32)`";
  let arguments = (ins I32:$low, I32:$high, I32:$shift);
}

def BQuantGpu_HighHalfOp : BQuantGpu_WordOp<"high_half"> {
  let summary = "`word >> 16` as a dot product, which leaves the logic pipe to decoding";
  let arguments = (ins I32:$word);
}

def BQuantGpu_OpaqueZeroOp : BQuantGpu_WordOp<"opaque_zero"> {
  let summary = "A zero that no optimizer knows, to keep a constant in a register";
  let assemblyFormat = "attr-dict";
}

def BQuantGpu_WidenPairOp : BQuantGpu_WordOp<"widen_pair"> {
  let summary = "The two lowest e4m3 or e2m1 numbers of a word, as a word of two f16";
  let arguments = (ins I32:$bits, TypeAttrOf<AnyTypeOf<[F8E4M3FN, F4E2M1FN]>>:$element);
  let assemblyFormat = "$bits `of` $element attr-dict";
}

def BQuantGpu_DotBytesOp : BQuantGpu_WordOp<"dot_bytes"> {
  let summary = "`sum` plus the dot product of the bytes of two words";
  let arguments = (ins I32:$a, UnitAttr:$a_signed, I32:$b, UnitAttr:$b_signed, I32:$sum);
  let assemblyFormat = [{
    (`signed` $a_signed^)? $a `,` (`signed` $b_signed^)? $b `,` $sum attr-dict
  }];
}

//===----------------------------------------------------------------------===//
// Barriers in shared memory, and bulk copies
//===----------------------------------------------------------------------===//

// An op on `buffer[index]` in shared memory, which for most is an `mbarrier`.
class BQuantGpu_SharedOp<string mnemonic, dag more = (ins), string syntax = "">
    : BQuantGpu_Op<mnemonic> {
  let arguments = !con((ins BQuantGpu_SharedBytes:$buffer, Index:$index), more);
  let assemblyFormat = "$buffer `[` $index `]` " # syntax # " attr-dict";
}

def BQuantGpu_TakeTicketOp : BQuantGpu_SharedOp<"take_ticket"> {
  let summary = "Adds 1 to an i32 atomically, and gives what it was";
  let results = (outs I32:$ticket);
}

def BQuantGpu_LoadTransposedOp : BQuantGpu_SharedOp<"load_transposed"> {
  let summary = "Loads 8x8 matrices of 16 bits, transposed, for a warp";
  let description = [{
    Lane i names row i, and lane 4g + t gets half g of rows 2t and 2t + 1 of each matrix.
    `nvgpu.ldmatrix` does not transpose a buffer of bytes.
  }];
  let results = (outs FixedVectorOfLengthAndType<[2, 4], [I32]>:$words);
  let assemblyFormat = "$buffer `[` $index `]` attr-dict `:` type($words)";
}

def BQuantGpu_InitBarrierOp
    : BQuantGpu_SharedOp<"init_barrier", (ins I32:$arrivals), "`,` $arrivals"> {
  let summary = "Sets up a barrier whose phases end after so many arrivals";
}

def BQuantGpu_ArriveOp : BQuantGpu_SharedOp<"arrive",
    (ins Optional<I32>:$bytes), "(`expecting` $bytes^)?"> {
  let summary = "Arrives, and may make the phase wait for more bytes of bulk copies";
}

def BQuantGpu_ArriveAfterCopiesOp : BQuantGpu_SharedOp<"arrive_after_copies"> {
  let summary = "Arrives once this thread's `nvgpu.device_async_copy`s are done";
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

def BQuantGpu_TestPhaseOp
    : BQuantGpu_SharedOp<"test_phase", (ins I32:$parity), "`,` $parity"> {
  let summary = "Whether a barrier's phase is complete, without waiting";
  let results = (outs I1:$result);
}

def BQuantGpu_FenceProxyOp : BQuantGpu_BareOp<"fence_proxy"> {
  let summary = "Orders accesses to shared memory before later bulk copies and tensor-core reads";
}

def BQuantGpu_CopyBulkOp : BQuantGpu_Op<"copy_bulk"> {
  let summary = "Starts to copy a positive multiple of 16 aligned bytes to shared memory";
  let description = [{
    The bytes count at the barrier that is at index `barrier` of the same memory. Data
    that is read `once` is the first to leave L2.

    ```mlir
    bquant_gpu.copy_bulk once %weights[%from], %shared[%to], %bytes signal %barrier : memref<?xi8>
    ```
  }];
  let arguments = (ins BQuantGpu_Bytes:$source, Index:$source_index,
    BQuantGpu_SharedBytes:$shared, Index:$shared_index, I32:$bytes, Index:$barrier,
    UnitAttr:$once);
  let assemblyFormat = [{
    (`once` $once^)? $source `[` $source_index `]` `,` $shared `[` $shared_index `]` `,`
    $bytes `signal` $barrier attr-dict `:` type($source)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Cooperative matrices of halves
//===----------------------------------------------------------------------===//

// `!gpu.mma_matrix` cannot hold bf16.
def BQuantGpu_Halves : TensorRankOf<[F16, BF16], [2]>;

def BQuantGpu_Sums : Type<CPred<"::llvm::isa<::mlir::gpu::MMAMatrixType>($_self)">,
    "a gpu.mma_matrix">;

def BQuantGpu_PackF16Op : BQuantGpu_Op<"pack_f16", [Pure]> {
  let summary = "Two floats that are exact in f16, as one word of an operand of `multiply_halves`";
  let arguments = (ins F32:$low, F32:$high);
  let results = (outs I32:$result);
  let assemblyFormat = "$low `,` $high attr-dict";
}

def BQuantGpu_LoadHalvesOp : BQuantGpu_Op<"load_halves", [MemoryEffects<[MemRead]>]> {
  let summary = "Has a subgroup load the left operand of `multiply_halves`, or the `right` one";
  let description = [{
    The elements along K are neighbours, and `stride` counts the bytes between their runs.

    ```mlir
    %b = bquant_gpu.load_halves right %shared[%at] stride 80 : memref<?xi8, 3> -> tensor<16x8xbf16>
    ```
  }];
  let arguments = (ins BQuantGpu_Bytes:$buffer, Index:$index, I64Attr:$stride, UnitAttr:$right);
  let results = (outs BQuantGpu_Halves:$result);
  let assemblyFormat = [{
    (`right` $right^)? $buffer `[` $index `]` `stride` $stride attr-dict `:` type($buffer)
    `->` type($result)
  }];
}

def BQuantGpu_MultiplyHalvesOp : BQuantGpu_Op<"multiply_halves",
    [AllTypesMatch<["sums", "result"]>, AllElementTypesMatch<["left", "right"]>]> {
  let summary = "`gpu.subgroup_mma_compute` for what `load_halves` gives, with sums of f32";
  let arguments = (ins BQuantGpu_Halves:$left, BQuantGpu_Halves:$right, BQuantGpu_Sums:$sums);
  let results = (outs BQuantGpu_Sums:$result);
  let assemblyFormat = [{
    $left `,` $right `,` $sums attr-dict `:` type($left) `,` type($right) `->` type($sums)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Warpgroups
//===----------------------------------------------------------------------===//

// It updates any number of f32 sums where they are, in registers.
class BQuantGpu_SumsOp<string mnemonic> : BQuantGpu_Op<mnemonic, [
    RangedTypesMatchWith<"there is a result for each sum", "sums", "results",
                         "llvm::make_range($_self.begin(), $_self.end())">]> {
  let results = (outs Variadic<F32>:$results);
}

def BQuantGpu_WgmmaOp : BQuantGpu_SumsOp<"wgmma"> {
  let summary = "Starts a product of 64 rows in registers and a tile in shared memory";
  let description = [{
    It is 16 numbers of type `element` deep, and has twice as many columns as there are
    sums. `b` is the descriptor of a K-major tile. The sums are ignored unless
    `accumulates`. For sm_90a.
  }];
  let arguments = (ins I32:$a0, I32:$a1, I32:$a2, I32:$a3, I64:$b, I1:$accumulates,
    Variadic<F32>:$sums, TypeAttrOf<AnyTypeOf<[F16, BF16]>>:$element);
  let assemblyFormat = [{
    $element `[` $a0 `,` $a1 `,` $a2 `,` $a3 `]` `,` $b `,` $accumulates
    `,` `[` $sums `]` attr-dict `:` type($sums)
  }];
  let hasVerifier = 1;
}

def BQuantGpu_WgmmaFenceOp : BQuantGpu_BareOp<"wgmma_fence"> {
  let summary = "Orders writes of registers before the `wgmma`s that read them";
}

def BQuantGpu_WgmmaCommitOp : BQuantGpu_BareOp<"wgmma_commit"> {
  let summary = "Makes a group of the `wgmma`s so far";
}

def BQuantGpu_WgmmaWaitOp : BQuantGpu_SumsOp<"wgmma_wait"> {
  let summary = "Waits until at most `pending` groups run";
  let description = "It returns `sums`, so that no use of them can move before the wait.";
  let arguments = (ins ConfinedAttr<I32Attr, [IntNonNegative]>:$pending, Variadic<F32>:$sums);
  let assemblyFormat = "$pending attr-dict (`[` $sums^ `]` `:` type($sums))?";
}

//===----------------------------------------------------------------------===//
// Block-scaled products, and tensor memory
//===----------------------------------------------------------------------===//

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
    `tensor_commit` signals the end. For sm_100a and sm_103a.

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

def BQuantGpu_TensorAllocateOp : BQuantGpu_SharedOp<"tensor_allocate",
    (ins I32:$columns), "`,` $columns"> {
  let summary = "Has a warp make the block's only allocation of tensor memory";
  let description = [{
    It leaves the address in shared memory. An address has the lane in its high half
    and the column in its low one.
  }];
}

def BQuantGpu_TensorFreeOp : BQuantGpu_Op<"tensor_free"> {
  let summary = "Has a warp give tensor memory back";
  let arguments = (ins I32:$address, I32:$columns);
  let assemblyFormat = "operands attr-dict";
}

def BQuantGpu_TensorCopyScalesOp : BQuantGpu_Op<"tensor_copy_scales"> {
  let summary = "Starts to copy 512 bytes of scales to four columns of each quarter of the lanes";
  let arguments = (ins I64:$descriptor, I32:$address);
  let assemblyFormat = "$descriptor `to` $address attr-dict";
}

def BQuantGpu_TensorCommitOp : BQuantGpu_SharedOp<"tensor_commit"> {
  let summary = "Arrives when this thread's products and copies in tensor memory are done";
}

def BQuantGpu_TensorLoadOp : BQuantGpu_Op<"tensor_load"> {
  let summary = "Has a warp start to read one column, each thread its own lane";
  let arguments = (ins I32:$address);
  let results = (outs I32:$result);
  let assemblyFormat = "$address attr-dict";
}

def BQuantGpu_TensorWaitOp : BQuantGpu_BareOp<"tensor_wait"> {
  let summary = "Waits for this thread's `tensor_load`s";
}

def BQuantGpu_TensorFenceOp : BQuantGpu_Op<"tensor_fence"> {
  let summary = "Stands before, or `after`, a barrier that orders accesses to tensor memory";
  let arguments = (ins UnitAttr:$after);
  let assemblyFormat = "(`after` $after^)? attr-dict";
}

#endif // BQUANT_GPU_TD
