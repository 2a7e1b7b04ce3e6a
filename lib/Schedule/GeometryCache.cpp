//===- GeometryCache.cpp - What a product's schedules have in common ------===//

#include "bquant/Schedule/GeometryCache.h"

#include "bquant/Dialect/Tile/IR/Dialect.h"

using namespace llvm;

namespace bquant {

static tile::TileDialect &getTileDialect(const Product &product) {
  return *product.op.getContext()->getOrLoadDialect<tile::TileDialect>();
}

GeometryCache::GeometryCache(const Product &product, const Target &target)
    : product(product), target(target),
      engines(getTileDialect(product).getEngines()),
      plans(getTileDialect(product).getDecodeCache()),
      rowOrder(getRowOrder(product)) {
  const StoredMatrices &weights = product.weights.front();
  for (auto [stored, plane] : zip(weights.planes, weights.format->planes))
    longestPieces.push_back(getLongestPiece(stored.layout, plane.bytes));
  if (const std::optional<Term> &scale = weights.format->scale)
    scalePrecision = getPrecision(*weights.format, *scale);
}

const Engine *GeometryCache::findEngine(const Schedule &schedule) {
  for (const Engine *engine : engines)
    if (engine->kind == schedule.engine && engine->serves(*this, schedule))
      return engine;
  return nullptr;
}

std::optional<Arithmetic> GeometryCache::getArithmetic(const Engine &engine) {
  auto [entry, isNew] = arithmetics.try_emplace(&engine);
  if (isNew)
    entry->second = expectedToOptional(engine.getArithmetic(product));
  return entry->second;
}

const PlaneTile &GeometryCache::getPlaneTile(const Schedule &schedule,
                                             int64_t period, unsigned plane,
                                             bool isDecoded) {
  auto [entry, isNew] = planeTiles.try_emplace(
      {plane, period, schedule.tileDepth, schedule.depthLanes,
       schedule.segmentLanes, schedule.copy == Copy::Bulk, isDecoded});
  if (isNew)
    entry->second = bquant::getPlaneTile(product, schedule, period, plane,
                                         longestPieces[plane], isDecoded);
  return entry->second;
}

} // namespace bquant
