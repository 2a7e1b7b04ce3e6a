//===- Gpu.h - GPU instructions, as functions -------------------*- C++ -*-===//
//
// Each builds one op of the gpu, nvgpu or bquant_gpu dialect. Integer operands
// are i32 unless said otherwise, and may be literals.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EMIT_GPU_H
#define BQUANT_EMIT_GPU_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

inline constexpr int64_t kWarpSize = 32;

// Threads.

Val getThreadIndex(Emitter &e);
Val getBlockIndex(Emitter &e);
/// The i32 or f32 that the lane `lane ^ mask` holds. All lanes take part.
Val shuffleXor(Emitter &e, Val value, int64_t mask);
/// The i32 or f32 that `lane` holds. All lanes take part.
Val shuffleFrom(Emitter &e, Val value, Val lane);
/// Bit i is lane i's `condition`. All lanes take part.
Val ballot(Emitter &e, Val condition);
Val countOnes(Emitter &e, Val value);
/// True in one lane, which ptxas knows. All lanes take part; sm_90 and later.
Val electLane(Emitter &e);
void syncWarp(Emitter &e);
void syncBlock(Emitter &e);
/// Waits for `threads` threads, whole warps, at barrier `id` from 1 to 15.
void syncThreads(Emitter &e, Val id, int64_t threads);

/// Adds 1 to an i32 in shared memory, atomically, and returns what it was.
Val takeTicket(Emitter &e, Ptr counter);

/// Hands registers back to the SM, or takes more. All warps of a warpgroup do
/// it together, on sm_90a.
void setRegisterLimit(Emitter &e, int64_t registers, bool raises);

// Programmatic dependent launch.

void waitForPredecessor(Emitter &e);
void releaseSuccessor(Emitter &e);

// Bits.

/// `prmt`: nibble i of `selector` picks byte i of the result from `low` and
/// `high`; its top bit asks for that byte's sign instead.
Val permuteBytes(Emitter &e, Val low, Val high, Val selector);
/// The low word of `high:low >> (shift % 32)`.
Val funnelShift(Emitter &e, Val low, Val high, Val shift);
/// A constant that stays in a register. An instruction takes one immediate, and
/// ptxas would load a second one anew for each use.
Val keepInRegister(Emitter &e, uint32_t constant);
/// The two e4m3 numbers in the low half of `bits`, as a word of two f16.
Val convertE4M3Pair(Emitter &e, Val bits);
/// The two e2m1 numbers in the low byte of `bits`, as a word of two f16.
Val convertE2M1Pair(Emitter &e, Val bits);

// Products.

enum class Signedness : uint8_t { Unsigned, Signed };

/// `sum` plus the dot product of the bytes of two words.
Val dotBytes(Emitter &e, Val a, Signedness aSign, Val b, Signedness bSign,
             Val sum);
/// `word >> 16` as a dot product, which leaves the logic pipe to decoding.
Val getHighHalf(Emitter &e, Val word);

/// `ldmatrix`: this lane's word of each of 1, 2 or 4 matrices of 8 rows of 16
/// bytes. Lane i gives the address of `row` i. If they are `transposed`, lane
/// 4g + t gets half g of rows 2t and 2t + 1.
Vals loadMatrices(Emitter &e, Ptr row, int64_t count, bool transposed = false);

enum class MmaInput : uint8_t { S8, F16, BF16 };
/// `mma.sync` on 16 rows and 8 columns. `a` holds 2 or 4 words and `b` half as
/// many, in the manual's order. `sums` holds 4 i32 or f32.
Vals multiplyFragments(Emitter &e, MmaInput input, llvm::ArrayRef<Val> a,
                       llvm::ArrayRef<Val> b, llvm::ArrayRef<Val> sums);

/// The i64 descriptor of a K-major tile in shared memory: 16 bytes of each of
/// `rows` rows, then the next 16.
Val describeTile(Emitter &e, Ptr shared, int64_t rows);
/// `wgmma` on 64 rows, 16 halves deep and twice as many columns as there are
/// f32 `sums`. `a` holds 4 words, and `b` is the i64 descriptor of a K-major
/// tile. The sums are ignored unless `accumulates`, an i1.
Vals multiplyAsync(Emitter &e, MmaInput input, llvm::ArrayRef<Val> a, Val b,
                   llvm::ArrayRef<Val> sums, Val accumulates);
void fenceAsyncProducts(Emitter &e);
void commitAsyncProducts(Emitter &e);
/// Waits until at most `pending` groups run, and returns `sums` so that no use
/// of them can move before the wait.
Vals waitForAsyncProducts(Emitter &e, int64_t pending,
                          llvm::ArrayRef<Val> sums);

// Copies to shared memory, and the 8-byte barriers that signal them.

void initBarrier(Emitter &e, Ptr barrier, Val arrivals);
/// Orders this thread's earlier accesses to shared memory, barriers included,
/// before later bulk copies and tensor-core reads.
void fenceAsyncProxy(Emitter &e);
void arrive(Emitter &e, Ptr barrier);
/// Arrives, and makes the phase wait for `bytes` more of bulk copies.
void arriveExpecting(Emitter &e, Ptr barrier, Val bytes);
/// Arrives once this thread's earlier `copyAsync`s are done. The arrival counts
/// among those that the barrier was set up for.
void arriveAfterCopies(Emitter &e, Ptr barrier);
/// Waits until the phase of that parity is complete, on any target.
void waitForPhase(Emitter &e, Ptr barrier, Val parity);
/// Whether it is, without waiting.
Val testPhase(Emitter &e, Ptr barrier, Val parity);
/// Copies 4, 8 or 16 aligned bytes. Those past `validBytes` are not read, and
/// become zero.
void copyAsync(Emitter &e, Ptr shared, Ptr global, int64_t bytes,
               std::optional<Val> validBytes = std::nullopt);
/// Waits for all of this thread's `copyAsync`s.
void waitForCopies(Emitter &e);
/// Copies a positive multiple of 16 aligned bytes. Data that is `readOnce` is
/// the first to leave L2.
void copyBulk(Emitter &e, Ptr shared, Ptr global, Val bytes, Ptr barrier,
              bool readOnce);

} // namespace bquant

#endif // BQUANT_EMIT_GPU_H
