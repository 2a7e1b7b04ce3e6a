//===- ExpertGroups.cpp - Slots, grouped by their expert ------------------===//

#include "ExpertGroups.h"

#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

Job ExpertGroups::getJob(Val index) {
  Ptr record = getRecord(index);
  Val matrix = e.toI64(load(record));
  return {index, matrix, {}, {}, load(record + 4)};
}

void ExpertGroups::setJob(Val index, Val matrix, Val slots) {
  e.store(matrix, getRecord(index), 4);
  e.store(slots, getRecord(index) + 4, 4);
}

/// Has a warp call `found` with each slot that chose `matrix`, and its rank
/// among those. Returns how many there are.
static Val scanSlots(Jobs &jobs, Val matrix, Val lane,
                     function_ref<void(Val slot, Val rank)> found) {
  constexpr int64_t kLoadsInFlight = 8;
  Emitter &e = jobs.e;
  Val slots = jobs.kernel.getSize(jobs.geometry.product.batches);
  auto scan = [&](Val first, ArrayRef<Val> state) {
    SmallVector<std::pair<Val, Val>> choices;
    for (int64_t i : seq(kLoadsInFlight)) {
      Val slot = first + (lane + i * kWarpSize);
      Val chosen = jobs.access.getMatrix(e.toI32(min(slot, slots - 1)));
      Val exists = slot < slots;
      choices.emplace_back(e.toI32(slot), exists & eq(chosen, matrix));
    }
    Val count = state.front();
    for (auto [slot, matches] : choices) {
      Val votes = ballot(e, matches);
      if (found)
        e.when(matches, [&] {
          found(slot, count + countOnes(e, votes & ((e.i32(1) << lane) - 1)));
        });
      count = count + countOnes(e, votes);
    }
    return Vals{count};
  };
  return e.loop(0, slots, kLoadsInFlight * kWarpSize, e.i32(0), scan).front();
}

// A group is one more than its matrix.
void countSlots(Jobs &jobs, Val group, Val lane) {
  Emitter &e = jobs.e;
  Val slots = scanSlots(jobs, group - 1, lane, nullptr);
  e.when(eq(lane, 0), [&] {
    e.store(slots,
            jobs.kernel.getMemory(jobs.variant.slotCounts) + e.toI64(group) * 4,
            4);
  });
}

void groupSlots(Jobs &jobs, Val group, Val lane) {
  Emitter &e = jobs.e;
  Ptr counts = jobs.kernel.getMemory(jobs.variant.slotCounts);
  int64_t width = jobs.geometry.schedule.tileColumns;
  auto getJobs = [&](Val slots) { return (slots + (width - 1)) / width; };
  auto addEarlier = [&](Val other, ArrayRef<Val> sum) {
    Val slots = e.load(e.builder.getI32Type(), counts + e.toI64(other) * 4, 4);
    return Vals{sum.front() + getJobs(slots)};
  };
  Val first = e.loop(lane, group, kWarpSize, e.i32(0), addEarlier).front();
  for (int64_t mask = 1; mask < kWarpSize; mask *= 2)
    first = first + shuffleXor(e, first, mask);

  ExpertGroups table(jobs.kernel, jobs.variant);
  Val slots = scanSlots(jobs, group - 1, lane, [&](Val slot, Val rank) {
    table.setSlot(first + rank / width, rank % width, slot);
  });
  e.loop(lane, getJobs(slots), kWarpSize, [&](Val job) {
    table.setJob(first + job, group - 1, min(slots - job * width, width));
  });
  Val isLast = eq(group, jobs.getSize(*jobs.geometry.product.experts));
  e.when(isLast & eq(lane, 0), [&] { table.setCount(first + getJobs(slots)); });
}

} // namespace bquant
