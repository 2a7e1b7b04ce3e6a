//===- ActivationPacker.h - Writes activations as units ---------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H

#include "Jobs.h"
#include <tuple>

namespace bquant {

/// Each thread takes runs of a column. It reads them, quantizes them together
/// with its neighbours if the product says so, and stores them in the engine's
/// order.
class ActivationPacker {
public:
  static constexpr int64_t kRun = 8;

  /// `units` is to hold `depth` elements of each column from `firstElement` on,
  /// with zeros past K.
  ActivationPacker(Jobs &jobs, const Job &job, Val firstElement, Val depth,
                   Ptr units);

  /// The runs of the columns that exist.
  Val getRuns() const { return job.columns * columnRuns; }
  /// Whole warps call this, with consecutive runs; those past the end are
  /// ignored. The loads of all `runs` are in flight together. If it `waits`,
  /// they follow the preceding kernel's end.
  void pack(llvm::ArrayRef<Val> runs, bool waits = false);

private:
  /// The f32 numbers that stand for `scale` times as much; that is null for 1.
  struct Run {
    Vals numbers;
    Val scale;
    /// If they are at hand: each number, in units, as the low byte of an i32.
    Vals bytes;
    /// For block-scaled instructions: the run as it is stored, in two i32.
    Val nibbles, scaleBits;
  };
  struct Place {
    Val exists, column;
    /// Counts from `firstElement`.
    Val element;
  };

  Run load(const Place &place);
  Run loadStored(Val batch, Val column, Val k, int64_t count);
  void quantize(Run &run);
  void store(const Place &place, Run run);
  /// Where the run at `place` goes: its unit, and its lane and position there.
  std::tuple<Ptr, Val, Val> locate(const Place &place);
  void storeNibbles(const Place &place, const Run &run);
  Vals getOperands(Run &run);
  void storeOperands(llvm::ArrayRef<Val> operands, Ptr unit, Val element,
                     Val column, Val lane);
  Val sumOverSegment(Val value);

  Jobs &jobs;
  Emitter &e;
  const Product &product;
  const PackedLayout &layout;
  Job job;
  Val firstElement, columnRuns;
  Ptr units;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H
