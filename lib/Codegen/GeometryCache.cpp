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

std::optional<Arithmetic> GeometryCache::getArithmetic(Engine engine,
                                                       bool prefersRounding) {
  auto [entry, isNew] = arithmetics.try_emplace({engine, prefersRounding});
  if (isNew)
    entry->second = expectedToOptional(
        bquant::getArithmetic(product, engine, prefersRounding));
  return entry->second;
}

const Plan &GeometryCache::getPlan(const PlanRequest &request) {
  auto [entry, isNew] = plans.try_emplace(request);
  if (isNew)
    entry->second = makePlan(*product.weights.front().format, request);
  return entry->second;
}

/// Of 32 random entries, about three share the busiest bank, if it has that
/// many.
static double estimateWavefronts(const Format &format, const TableView &view) {
  auto wordsPerBank = static_cast<double>(
      divideCeil(format.tables[view.table].rows * view.entryBytes, 128));
  return std::min(wordsPerBank, 3.2);
}

const SliceFacts &GeometryCache::getSliceFacts(const PlanRequest &request,
                                               int64_t slice) {
  auto [entry, isNew] = sliceFacts.try_emplace({request, slice});
  SliceFacts &facts = entry->second;
  if (!isNew)
    return facts;
  const Plan &plan = getPlan(request);
  facts.shared = shareSlices(plan, slice);
  facts.loadedWords.resize(longestPieces.size());
  auto count = [&](const WordProgram &program, ArrayRef<Word> results,
                   double share) {
    double instructions = program.countInstructions(results);
    facts.instructions += share * instructions;
    facts.skippedInstructions += (1 - share) * instructions;
    for (Word word : program.getNeeded(results)) {
      const WordOp &op = program[word];
      if (op.kind == WordOp::Kind::Load)
        facts.loadedWords[&program == &plan.program
                              ? op.source
                              : facts.shared.sources[op.source].plane] += share;
      else if (op.kind == WordOp::Kind::Lookup)
        facts.lookupWavefronts +=
            share * estimateWavefronts(*product.weights.front().format,
                                       program.getViews()[op.source]);
    }
  };
  count(facts.shared.plan.program, facts.shared.plan.getResults(0, slice), 1);
  for (ArrayRef<Word> inputs : facts.shared.inputs)
    count(plan.program, inputs,
          1.0 / static_cast<double>(facts.shared.inputs.size()));
  return facts;
}

} // namespace bquant
