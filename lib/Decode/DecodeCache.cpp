//===- DecodeCache.cpp - Plans, each worked out once ----------------------===//

#include "bquant/Decode/DecodeCache.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include <numeric>

using namespace llvm;

namespace bquant {

auto DecodeCache::getEntry(const Format &format) -> Entry & {
  std::scoped_lock guard(lock);
  return entries[&format];
}

const DecodePlan &DecodeCache::getPlan(const Format &format,
                                       const PlanRequest &request) {
  Entry &entry = getEntry(format);
  std::scoped_lock guard(entry.lock);
  if (auto known = entry.plans.find(request); known != entry.plans.end())
    return known->second;
  // With copies, pairs of halves may be looked up, in an order of their own.
  unsigned copies = request.halves && request.tableCopies > 1 ? 2 : 1;
  const DecodePlan *&like = entry.orderedPlans[{
      0, request.longestSegment, request.bytes, request.keepsE2M1, copies,
      /*roundsTable=*/false, request.permutesBytes, request.halves}];
  like = &(entry.plans[request] = makePlan(format, request, like));
  return *like;
}

/// Of 32 random entries, about three share the busiest bank, if it has that
/// many.
static double estimateWavefronts(const Format &format, const TableView &view) {
  auto wordsPerBank = static_cast<double>(
      divideCeil(view.getRows(format) * view.entryBytes, 128));
  return std::min({wordsPerBank, 3.2, 32.0 / view.copies});
}

static SliceFacts describeSlice(const Format &format, const DecodePlan &plan,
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

const SliceFacts &DecodeCache::getSliceFacts(const Format &format,
                                             const PlanRequest &request,
                                             int64_t slice,
                                             SegmentSplit split) {
  const DecodePlan &plan = getPlan(format, request);
  Entry &entry = getEntry(format);
  std::scoped_lock guard(entry.lock);
  auto [place, isNew] =
      entry.sliceFacts.try_emplace({request, slice, split.lanes, split.run});
  SliceFacts &facts = place->second;
  if (!isNew)
    return facts;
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
