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
  if (auto known = plans.find(request); known != plans.end())
    return known->second;
  const Plan *&like = orderedPlans[{0, request.longestSegment, request.bytes,
                                    request.keepsE2M1}];
  like = &(plans[request] =
               makePlan(*product.weights.front().format, request, like));
  return *like;
}

const PlaneTile &GeometryCache::getPlaneTile(const Schedule &schedule,
                                             int64_t period, unsigned plane) {
  auto [entry, isNew] = planeTiles.try_emplace(
      {plane, period, schedule.tileDepth, schedule.depthLanes,
       schedule.segmentLanes, schedule.copy == Copy::Bulk,
       schedule.engine == Engine::BlockScaled});
  if (isNew)
    entry->second = bquant::getPlaneTile(product, schedule, period, plane,
                                         longestPieces[plane]);
  return entry->second;
}

/// Of 32 random entries, about three share the busiest bank, if it has that
/// many.
static double estimateWavefronts(const Format &format, const TableView &view) {
  auto wordsPerBank = static_cast<double>(
      divideCeil(format.tables[view.table].rows * view.entryBytes, 128));
  return std::min({wordsPerBank, 3.2, 32.0 / view.copies});
}

static SliceFacts describeSlice(const Format &format, const Plan &plan,
                                int64_t slice, SegmentSplit split) {
  SliceFacts facts = {shareSlices(plan, slice, split)};
  facts.loadedWords.resize(format.planes.size());
  facts.fewestLoads.resize(format.planes.size());
  auto count = [&](const WordProgram &program, ArrayRef<Word> results,
                   double share) {
    double instructions = program.countInstructions(results);
    facts.instructions += share * instructions;
    facts.skippedInstructions += (1 - share) * instructions;
    for (Word word : program.getNeeded(results)) {
      const WordOp &op = program[word];
      if (op.kind == WordOp::Kind::Load) {
        SharedSlice::Source source = &program == &plan.program
                                         ? SharedSlice::Source{op.source}
                                         : facts.shared.sources[op.source];
        uint32_t together = 4;
        for (uint32_t distance : source.distances)
          together = std::gcd(together, distance);
        facts.loadedWords[source.plane] += share;
        facts.fewestLoads[source.plane] += share / together;
      } else if (op.kind == WordOp::Kind::Lookup) {
        facts.lookupWavefronts +=
            share * estimateWavefronts(format, program.getViews()[op.source]);
      }
    }
  };
  count(facts.shared.plan.program, facts.shared.plan.getResults(0, slice), 1);
  // Lanes of one warp that need different inputs take turns.
  ArrayRef<std::vector<Word>> inputs = facts.shared.inputs;
  for (auto [part, own] : enumerate(inputs))
    if (part % split.lanes == 0 || own != inputs[part - 1])
      count(plan.program, own,
            static_cast<double>(split.lanes) /
                static_cast<double>(inputs.size()));
  return facts;
}

const SliceFacts &GeometryCache::getSliceFacts(const PlanRequest &request,
                                               int64_t slice,
                                               SegmentSplit split) {
  auto [entry, isNew] =
      sliceFacts.try_emplace({request, slice, split.lanes, split.run});
  SliceFacts &facts = entry->second;
  if (!isNew)
    return facts;
  const Format &format = *product.weights.front().format;
  const Plan &plan = getPlan(request);
  facts = describeSlice(format, plan, slice, split);
  if (split.lanes == 2 && plan.order.bits.size() == 5) {
    split.swapsBatches = true;
    SliceFacts swapped = describeSlice(format, plan, slice, split);
    auto getCost = [](const SliceFacts &it) {
      return it.instructions + sum_of(it.fewestLoads);
    };
    if (getCost(swapped) < getCost(facts))
      facts = std::move(swapped);
  }
  return facts;
}

} // namespace bquant
