//===- GeometryCache.h - What schedules have in common ----------*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_GEOMETRYCACHE_H
#define BQUANT_LIB_CODEGEN_GEOMETRYCACHE_H

#include "Arithmetic.h"
#include "PlaneTile.h"
#include "bquant/Planner/Precision.h"
#include "bquant/Planner/SharedSlice.h"
#include "bquant/Target/Target.h"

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

/// What the geometries of one product share, each part worked out once.
class GeometryCache {
public:
  GeometryCache(const Product &product, const Target &target);

  /// Empty if the engine cannot compute the product.
  std::optional<Arithmetic> getArithmetic(Engine engine, bool prefersRounding);
  const Plan &getPlan(const PlanRequest &request);
  const PlaneTile &getPlaneTile(const Schedule &schedule, int64_t period,
                                unsigned plane);
  /// Swaps the batches of `split` if that decodes faster.
  const SliceFacts &getSliceFacts(const PlanRequest &request, int64_t slice,
                                  SegmentSplit split);

  const Product &product;
  const Target &target;
  llvm::SmallVector<unsigned> rowOrder;
  Precision scalePrecision;

private:
  /// By plane: see `getLongestPiece`.
  llvm::SmallVector<int64_t, 2> longestPieces;
  std::map<std::pair<Engine, bool>, std::optional<Arithmetic>> arithmetics;
  std::map<PlanRequest, Plan> plans;
  /// By the parts of a request that decide the order.
  std::map<PlanRequest, const Plan *> orderedPlans;
  std::map<std::array<int64_t, 7>, PlaneTile> planeTiles;
  std::map<std::tuple<PlanRequest, int64_t, int64_t, int64_t>, SliceFacts>
      sliceFacts;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_GEOMETRYCACHE_H
