//===- GeometryCache.cpp - What a product's schedules have in common ------===//

#include "GeometryCache.h"

#include "PlaneTile.h"

using namespace llvm;

namespace bquant {

GeometryCache::GeometryCache(const Product &product, const Target &target)
    : product(product), target(target), rowOrder(getRowOrder(product)) {
  const StoredMatrices &weights = product.weights.front();
  for (auto [stored, plane] : zip(weights.planes, weights.format->planes))
    longestPieces.push_back(getLongestPiece(stored.layout, plane.bytes));
  if (const std::optional<Term> &scale = weights.format->scale)
    scalePrecision = getPrecision(*weights.format, *scale);
}

std::optional<Arithmetic> GeometryCache::getArithmetic(Engine engine, bool prefersRounding) {
  auto [entry, isNew] = arithmetics.try_emplace({engine, prefersRounding});
  if (isNew)
    entry->second = expectedToOptional(bquant::getArithmetic(product, engine, prefersRounding));
  return entry->second;
}

const Plan &GeometryCache::getPlan(const PlanRequest &request) {
  auto [entry, isNew] = plans.try_emplace(request);
  if (isNew)
    entry->second = makePlan(*product.weights.front().format, request);
  return entry->second;
}

const SliceFacts &GeometryCache::getSliceFacts(const PlanRequest &request, int64_t slice) {
  auto [entry, isNew] = sliceFacts.try_emplace({request, slice});
  SliceFacts &facts = entry->second;
  if (!isNew)
    return facts;
  const Plan &plan = getPlan(request);
  double share = static_cast<double>(slice) / static_cast<double>(request.period);
  facts.loadedWords.resize(longestPieces.size());
  for (int64_t first = 0; first < request.period; first += slice) {
    std::vector<Word> results = plan.getResults(first, slice);
    facts.instructions += share * plan.program.countInstructions(results);
    for (Word word : plan.program.getNeeded(results)) {
      const WordOp &op = plan.program[word];
      if (op.kind == WordOp::Kind::Load)
        facts.loadedWords[op.source] += share;
      else if (op.kind == WordOp::Kind::Lookup)
        facts.lookups += share;
    }
  }
  return facts;
}

} // namespace bquant
