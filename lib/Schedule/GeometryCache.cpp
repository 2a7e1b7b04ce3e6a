//===- GeometryCache.cpp - What a product's schedules have in common ------===//

#include "bquant/Schedule/GeometryCache.h"

#include "bquant/Dialect/Tile/IR/Dialect.h"
#include "bquant/Schedule/Geometry.h"

using namespace llvm;

namespace bquant {

static tile::TileDialect &getTileDialect(const Product &product) {
  return *product.op.getContext()->getOrLoadDialect<tile::TileDialect>();
}

bool Engine::isFor(const Target &target) const {
  return !target.vulkan || !traits.usesTensorCores;
}

GeometryCache::GeometryCache(const Product &product, const Target &target)
    : product(product), target(target),
      engines(filter_to_vector(
          getTileDialect(product).getEngines(),
          [&](const Engine *engine) { return engine->isFor(target); })),
      plans(getTileDialect(product).getDecodeCache()),
      rowOrder(getRowOrder(product)), periodUnit(getPeriodUnit(product)),
      columnRows(product) {
  const StoredMatrices &weights = product.weights.front();
  for (auto [stored, plane] : zip(weights.planes, weights.format->planes))
    longestPieces.push_back(getLongestPiece(stored.layout, plane));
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

PlaneTile GeometryCache::getPlaneTile(const Geometry &geometry,
                                      unsigned plane) {
  const Schedule &schedule = geometry.schedule;
  bool isDecoded = geometry.traits.decodes,
       inColumns = isDecoded && isStagedInColumns(product, plane);
  int64_t height = geometry.getTileHeight(),
          granule = geometry.getGranuleRows();
  auto [entry, isNew] = planeTiles.try_emplace(
      {plane, geometry.period, schedule.tileDepth, schedule.depthLanes,
       schedule.segmentLanes, schedule.copy == Copy::Bulk, isDecoded,
       inColumns ? height : 0, inColumns ? granule : 0, geometry.loadedRows,
       inColumns && geometry.traits.sharesPeriods ? schedule.slice : 0});
  PlaneTile &tile = entry->second;
  if (isNew)
    tile = inColumns
               ? getColumnTile(geometry, columnRows, plane)
               : bquant::getPlaneTile(product, schedule, geometry.period, plane,
                                      longestPieces[plane], isDecoded);
  if (!inColumns)
    tile.bytes = height * tile.pitch;
  return tile;
}

} // namespace bquant
