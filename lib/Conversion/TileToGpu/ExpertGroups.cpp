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

static constexpr int64_t kSegments = Variant::kSlotSegments;

/// Has a warp call `found` with each slot of its segment that chose `matrix`,
/// and its rank among those. Returns how many there are.
static Val scanSlots(Jobs &jobs, Val matrix, Val thread,
                     function_ref<void(Val slot, Val rank)> found) {
  constexpr int64_t kLoadsInFlight = 8;
  Emitter &e = jobs.e;
  Val slots = jobs.kernel.getSize(jobs.geometry.product.batches);
  constexpr int64_t kStep = kLoadsInFlight * kWarpSize;
  Val length = (slots + (kSegments * kStep - 1)) / (kSegments * kStep) * kStep;
  Val begin = length * (thread / kWarpSize), lane = thread % kWarpSize;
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
  return e.loop(begin, min(begin + length, slots), kStep, e.i32(0), scan)
      .front();
}

static Ptr getCount(Jobs &jobs, Val group, Val segment) {
  return jobs.kernel.getMemory(jobs.variant.slotCounts) +
         (jobs.e.toI64(group) * kSegments + segment) * 4;
}

/// The slots of a group in its first `segments`.
static Val addCounts(Jobs &jobs, Val group, Val segments) {
  Emitter &e = jobs.e;
  Val sum = e.i32(0);
  for (int64_t first = 0; first < kSegments; first += 4)
    for (auto [i, count] :
         enumerate(e.loadWords(getCount(jobs, group, first), 4)))
      sum =
          sum + e.select(segments > first + static_cast<int64_t>(i), count, 0);
  return sum;
}

// A group is one more than its matrix.
void countSlots(Jobs &jobs, Val group, Val thread) {
  Val slots = scanSlots(jobs, group - 1, thread, nullptr);
  jobs.e.when(eq(thread % kWarpSize, 0), [&] {
    jobs.e.store(slots, getCount(jobs, group, thread / kWarpSize), 4);
  });
}

void groupSlots(Jobs &jobs, Val group, Val thread) {
  constexpr int64_t kGroupsInFlight = 4;
  Emitter &e = jobs.e;
  int64_t width = jobs.geometry.schedule.tileColumns;
  auto getJobs = [&](Val slots) { return (slots + (width - 1)) / width; };
  Val slots = addCounts(jobs, group, kSegments),
      before = addCounts(jobs, group, thread / kWarpSize);
  auto addEarlier = [&](Val start, ArrayRef<Val> state) {
    Val sum = state.front();
    for (int64_t i : seq(kGroupsInFlight)) {
      Val other = start + i * kWarpSize;
      sum = sum +
            e.select(other < group,
                     getJobs(addCounts(jobs, min(other, group), kSegments)), 0);
    }
    return Vals{sum};
  };
  Val first = e.loop(thread % kWarpSize, group, kGroupsInFlight * kWarpSize,
                     e.i32(0), addEarlier)
                  .front();
  for (int64_t mask = 1; mask < kWarpSize; mask *= 2)
    first = first + shuffleXor(e, first, mask);

  ExpertGroups table(jobs.kernel, jobs.variant);
  scanSlots(jobs, group - 1, thread, [&](Val slot, Val rank) {
    table.setSlot(first + (before + rank) / width, (before + rank) % width,
                  slot);
  });
  e.loop(thread, getJobs(slots), kSegments * kWarpSize, [&](Val job) {
    table.setJob(first + job, group - 1, min(slots - job * width, width));
  });
  Val isLast = eq(group, jobs.getSize(*jobs.geometry.product.experts));
  e.when(isLast & eq(thread, 0),
         [&] { table.setCount(first + getJobs(slots)); });
}

} // namespace bquant
