//===- ActivationPacker.h - Writes activations as units ---------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H

#include "Jobs.h"
#include "bquant/Emit/Quantizer.h"
#include <tuple>

namespace bquant {

/// Each thread takes runs of a column. It reads them, quantizes them together
/// with its neighbours if the product says so, and stores them in the engine's
/// order.
class ActivationPacker {
public:
  static constexpr int64_t kRun = 8;

  /// `units` is to hold `depth` elements of each *line* from `firstElement` on,
  /// with zeros past K. The lines are the job's columns, or its tiles' slots.
  ActivationPacker(Jobs &jobs, const Job &job, Val firstElement, Val depth,
                   Ptr units);

  /// A prologue with shared ops needs this before `pack`. The block takes
  /// `capacity` lines from `first` on, whose rows lie at byte `offset` of its
  /// shared memory.
  void takeLines(Val first, int64_t capacity, int64_t offset);

  Val getLines() const { return job.columns * jobs.geometry.tileSlots; }
  Val getLineRuns() const { return columnRuns; }
  /// The runs of the lines that exist.
  Val getRuns() const { return getLines() * columnRuns; }
  /// Whole warps call this, with consecutive runs; those from `end` on are
  /// ignored. The loads of all `runs` are in flight together. If it `waits`,
  /// they follow the preceding kernel's end. With a `crew`, all of which must
  /// be here, it also computes the shared rows.
  void pack(llvm::ArrayRef<Val> runs, Val end, bool waits = false,
            const SharedRows::Crew *crew = nullptr);
  /// Has `crew` pack the runs from `first` to `end`, of which there are at
  /// `most` so many.
  void packAll(const SharedRows::Crew &crew, Val first, Val end,
               std::optional<int64_t> most);

  /// Whether the lanes' operands alternate word by word, so that a thread
  /// should store those of all lanes at once.
  static bool canPackUnits(const Geometry &geometry);
  /// Packs the same `run` of each lane of a unit. Whole warps call this, with
  /// consecutive runs.
  void packUnit(Val line, Val unit, Val run, Val exists);
  void shareRows(const SharedRows::Crew &crew);

private:
  /// The f32 numbers that stand for `scale` times as much; that is null for 1.
  struct Run {
    Vals numbers;
    Val scale;
    /// If they are at hand: each number, in units, as the low byte of an i32.
    Vals bytes;
    /// For block-scaled instructions: the run as it is stored, in two i32.
    Val nibbles, scaleBits;
    /// What is stored in the end: the operands, and the sums of their segment.
    Vals operands;
    Val codeSum, sum;
    /// The numbers of its group that no shuffle reaches, one lane's share.
    Vals distant;
  };
  struct Place {
    Val exists, line, column;
    /// Counts from `firstElement`.
    Val element;
  };

  /// The batch and the column of the product.
  std::pair<Val, Val> locateLine(Val line);
  Run load(const Place &place);
  Run loadOwn(const Place &place);
  /// The threads with runs of one group that can shuffle.
  int64_t countGroupLanes() const;
  Run loadStored(Val batch, Val column, Val k, int64_t count);
  /// From what `load` gives to what is stored.
  void convert(llvm::MutableArrayRef<Run> runs);
  /// At most as many runs as a group has lanes.
  void quantize(llvm::MutableArrayRef<Run> runs);
  void encode(Run &run, const Quantizer &quantizer);
  void sumSegments(Run &run);
  void store(const Place &place, const Run &run);
  /// Where the run at `place` goes: its unit, and its lane and position there.
  std::tuple<Ptr, Val, Val> locate(const Place &place);
  void storeNibbles(const Place &place, const Run &run);
  Vals getOperands(Run &run);
  /// Those of `runs` lanes, from `lane` on.
  void storeOperands(llvm::ArrayRef<Run> runs, Ptr unit, Val element,
                     Val column, Val lane);
  Val sumOverSegment(Val value);

  Jobs &jobs;
  Emitter &e;
  const Product &product;
  const PackedLayout &layout;
  Job job;
  /// Whether `units` reach past K.
  bool isPadded;
  Val firstElement, columnRuns, firstLine = 0, sharedLines;
  std::optional<SharedRows> rows;
  Ptr units;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ACTIVATIONPACKER_H
