//===- DecodeCache.h - Plans, each worked out once --------------*- C++ -*-===//

#ifndef BQUANT_DECODE_DECODECACHE_H
#define BQUANT_DECODE_DECODECACHE_H

#include "bquant/Decode/SharedSlice.h"
#include <map>
#include <mutex>

namespace bquant {

/// How one slice of one row is decoded, and what that takes on average.
struct SliceFacts {
  SharedSlice shared;
  double instructions = 0;
  /// Those that are in the code, but for the other slices.
  double skippedInstructions = 0;
  /// The passes over the banks that its lookups take.
  double lookupWavefronts = 0;
  /// By plane: the words, and the loads that they take if the period is
  /// aligned.
  llvm::SmallVector<double, 2> loadedWords, fewestLoads;
};

/// Planning is slow, and every pass and product with the same format needs the
/// same plans. Formats must outlive the cache; threads may share it.
class DecodeCache {
public:
  const DecodePlan &getPlan(const Format &format, const PlanRequest &request);

  /// Swaps the batches of `split` if that decodes faster.
  const SliceFacts &getSliceFacts(const Format &format,
                                  const PlanRequest &request, int64_t slice,
                                  SegmentSplit split);

private:
  struct Entry {
    std::mutex lock;
    std::map<PlanRequest, DecodePlan> plans;
    /// By the parts of a request that decide the order.
    std::map<PlanRequest, const DecodePlan *> orderedPlans;
    std::map<std::tuple<PlanRequest, int64_t, int64_t, int64_t>, SliceFacts>
        sliceFacts;
  };

  Entry &getEntry(const Format &format);

  std::mutex lock;
  std::map<const Format *, Entry> entries;
};

} // namespace bquant

#endif // BQUANT_DECODE_DECODECACHE_H
