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

/// Calls `visit` for each slot that chose one of the block's window of groups,
/// with that group's counter. A group is one more than its matrix.
static void forEachSlot(Jobs &jobs, Val thread, Ptr counters, Val firstGroup,
                        function_ref<void(Val slot, Ptr counter)> visit) {
  constexpr int64_t kLoadsInFlight = 8;
  Emitter &e = jobs.e;
  Val slots = jobs.kernel.getSize(jobs.geometry.product.batches);
  e.loop(e.toI64(thread), slots, kLoadsInFlight * kGroupingThreads,
         [&](Val first) {
           Vals groups;
           for (int64_t i : seq(kLoadsInFlight)) {
             Val slot = min(first + i * kGroupingThreads, slots - 1);
             groups.push_back(e.toI32(jobs.access.getMatrix(e.toI32(slot))) +
                              1 - firstGroup);
           }
           for (int64_t i : seq(kLoadsInFlight)) {
             Val slot = first + i * kGroupingThreads, group = groups[i];
             e.when((slot < slots) & (group >= 0) & (group < kGroupingThreads),
                    [&] { visit(e.toI32(slot), counters + group * 4); });
           }
         });
}

/// The sum of `value` over the lanes of a subgroup up to this one.
static Val addUpToLane(Emitter &e, Val value, Val lane, int64_t lanes) {
  for (int64_t distance = 1; distance < lanes; distance *= 2)
    value = value +
            e.select(lane >= distance,
                     shuffleFrom(e, value, (lane - distance) & (lanes - 1)), 0);
  return value;
}

/// The sums of `value` over the threads before this one, and over all.
static std::pair<Val, Val> addOverBlock(Emitter &e, Val value, Val thread,
                                        int64_t lanes, Ptr totals) {
  int64_t count = kGroupingThreads / lanes;
  Val lane = thread % lanes, own = thread / lanes;
  Val inSubgroup = addUpToLane(e, value, lane, lanes);
  e.when(eq(lane, lanes - 1),
         [&] { e.store(inSubgroup, totals + own * 4, 4); });
  syncBlock(e);
  if (count > lanes) {
    Vals sums = e.loop(
        0, count, 1, Vals(2, e.i32(0)), [&](Val other, ArrayRef<Val> before) {
          Val total = e.loadWords(totals + other * 4, 1).front();
          return Vals{before[0] + e.select(other < own, total, 0),
                      before[1] + total};
        });
    return {sums[0] + inSubgroup - value, sums[1]};
  }
  Val total = e.load(e.builder.getI32Type(), totals + lane % count * 4, 4);
  Val upToOwn = addUpToLane(e, total, lane, lanes);
  return {shuffleFrom(e, upToOwn - total, own) + inSubgroup - value,
          shuffleFrom(e, upToOwn, e.i32(count - 1))};
}

void groupSlots(Jobs &jobs, Val thread) {
  Emitter &e = jobs.e;
  ExpertGroups table(jobs.kernel, jobs.variant);
  int64_t width = jobs.geometry.schedule.tileColumns;
  Ptr counters = getSharedMemory(e), own = counters + thread * 4;

  // Each thread has a group. Its counter first counts that group's slots, and
  // then hands out their places.
  auto placeWindow = [&](Val firstGroup, ArrayRef<Val> jobsBefore) {
    e.store(e.i32(0), own, 4);
    syncBlock(e);
    forEachSlot(jobs, thread, counters, firstGroup,
                [&](Val, Ptr counter) { takeTicket(e, counter); });
    syncBlock(e);
    Val slots = e.load(e.builder.getI32Type(), own, 4),
        count = (slots + (width - 1)) / width;
    auto [before, all] =
        addOverBlock(e, count, thread, jobs.geometry.target.subgroup,
                     counters + 4 * kGroupingThreads);
    Val first = jobsBefore.front() + before;
    e.store(first * width, own, 4);
    syncBlock(e);
    forEachSlot(jobs, thread, counters, firstGroup, [&](Val slot, Ptr counter) {
      Val place = takeTicket(e, counter);
      table.setSlot(place / width, place % width, slot);
    });
    e.loop(0, count, 1, [&](Val job) {
      table.setJob(first + job, firstGroup + thread - 1,
                   min(slots - job * width, width));
    });
    syncBlock(e);
    return Vals{jobsBefore.front() + all};
  };
  Val count = e.loop(0, jobs.getSize(*jobs.geometry.product.experts + 1),
                     kGroupingThreads, e.i32(0), placeWindow)
                  .front();
  e.when(eq(thread, 0), [&] { table.setCount(count); });
  e.loop(count + thread, jobs.getSize(jobs.variant.getJobs()), kGroupingThreads,
         [&](Val job) { table.setJob(job, e.i32(-1), e.i32(0)); });
}

} // namespace bquant
