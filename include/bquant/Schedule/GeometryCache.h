//===- GeometryCache.h - What schedules have in common ----------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_GEOMETRYCACHE_H
#define BQUANT_SCHEDULE_GEOMETRYCACHE_H

#include "bquant/Decode/DecodeCache.h"
#include "bquant/Decode/Precision.h"
#include "bquant/Schedule/ColumnTile.h"
#include "bquant/Schedule/Engine.h"
#include "bquant/Schedule/PlaneTile.h"
#include "bquant/Target/Target.h"

namespace bquant {

/// What the geometries of one product share, each part worked out once.
class GeometryCache {
public:
  GeometryCache(const Product &product, const Target &target);

  /// The engine that runs a schedule whose `engine` and `depthLanes` are set;
  /// null if no back end has one.
  const Engine *findEngine(const Schedule &schedule);

  /// Empty if the engine cannot compute the product.
  std::optional<Arithmetic> getArithmetic(const Engine &engine);

  /// All but its offset.
  PlaneTile getPlaneTile(const Geometry &geometry, unsigned plane);

  const Product &product;
  const Target &target;
  llvm::SmallVector<const Engine *> engines;
  DecodeCache &plans;
  llvm::SmallVector<unsigned> rowOrder;
  /// See `getPeriodUnit`.
  int64_t periodUnit;
  ColumnRows columnRows;
  Precision scalePrecision;

private:
  /// By plane: see `getLongestPiece`.
  llvm::SmallVector<int64_t, 2> longestPieces;
  llvm::DenseMap<const Engine *, std::optional<Arithmetic>> arithmetics;
  std::map<std::array<int64_t, 11>, PlaneTile> planeTiles;
};

} // namespace bquant

#endif // BQUANT_SCHEDULE_GEOMETRYCACHE_H
