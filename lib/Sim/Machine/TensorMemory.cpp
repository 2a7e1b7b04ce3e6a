//===- TensorMemory.cpp - The memory of tcgen05 ---------------------------===//

#include "TensorMemory.h"

#include "Block.h"

#include <span>

namespace bquant::sim {

std::optional<uint32_t> TensorMemory::allocate(Warp &warp, uint32_t count) {
  // From the top, so that a kernel cannot get away with assuming address 0.
  uint32_t end = allocations.empty() ? kColumns : allocations.begin()->first;
  if (!mayAllocate)
    warp.fail({"the block has given up its permit to allocate tensor memory"});
  else if (!warp.clock.isAfterDependencyWait &&
           std::ranges::any_of(warp.block.config.ranges,
                               &Range::needsDependencyWait))
    warp.fail({"tensor memory is allocated before griddepcontrol.wait, and "
               "could be what the preceding kernel waits for"});
  else if (count < 32 || count > end || !std::has_single_bit(count))
    warp.fail({"cannot allocate ", count,
               " columns of tensor memory: it takes a power of two from 32 to ",
               end});
  if (warp.block.fault)
    return std::nullopt;
  columns.resize(kColumns);
  for (Column &column : std::span(columns).subspan(end - count, count))
    column.cells.fill(kPoisonWord);
  allocations[end - count] = count;
  return end - count;
}

void TensorMemory::free(Warp &warp, Columns range) {
  auto found = allocations.find(range.first);
  if (found == allocations.end() || found->second != range.count)
    return warp.fail({"no allocation of tensor memory has ", range.count,
                      " columns from ", range.first, " on"});
  if (checkWritten(warp, range) && checkLoaded(warp, range))
    allocations.erase(found);
}

bool TensorMemory::checkAllocated(Warp &warp, Columns range) const {
  for (auto [first, count] : allocations)
    if (range.first >= first &&
        uint64_t{range.first} + range.count <= first + count)
      return true;
  warp.fail({range.count, " columns of tensor memory from address ",
             toHex(range.first), " on are not allocated"});
  return false;
}

bool TensorMemory::checkWritten(Warp &warp, Columns range) const {
  for (uint32_t i = range.first; i < range.first + range.count; ++i) {
    Time written = columns[i].written;
    if (written <= warp.tensorFence.ordered[kTensorAgent])
      continue;
    bool lacksFence = written <= warp.clock.ordered[kTensorAgent];
    warp.fail({lacksFence ? "missing tcgen05.fence::after_thread_sync: "
                          : "missing wait: ",
               warp.block.locate(columns[i].pc),
               " may still be writing column ", i, " of tensor memory"});
    return false;
  }
  return true;
}

bool TensorMemory::checkLoaded(Warp &warp, Columns range) const {
  for (uint32_t i = range.first; i < range.first + range.count; ++i)
    for (auto [reader, time] : columns[i].loads)
      if (time == kNever ||
          (reader != warp.index && time > warp.tensorFence.ordered[reader])) {
        warp.fail({"missing wait or tcgen05.fence: warp ", reader,
                   " may still be loading column ", i, " of tensor memory"});
        return false;
      }
  return true;
}

bool TensorMemory::issue(Warp &warp, Columns range,
                         std::vector<uint32_t> pieces) {
  if (warp.block.fault || !checkAllocated(warp, range) ||
      !checkLoaded(warp, range))
    return false;
  for (Column &column : std::span(columns).subspan(range.first, range.count)) {
    column.work = countIssued();
    column.pc = warp.getPc();
    column.written = kNever;
    column.loads.clear();
  }
  running.push_back({range, std::move(pieces), warp.block.time++});
  return true;
}

void TensorMemory::finish(Warp &waiter, uint64_t count) {
  for (; finished < count; ++finished, running.pop_front()) {
    const Work &work = running.front();
    for (uint32_t address : work.pieces)
      if (!waiter.block.shared.finishRead(waiter, {address, 16}, kTensorAgent,
                                          work.start))
        return;
    for (Column &column :
         std::span(columns).subspan(work.range.first, work.range.count))
      if (column.work == finished)
        column.written = waiter.block.time;
  }
}

bool TensorMemory::beginLoad(Warp &warp, Columns range) {
  if (!checkAllocated(warp, range) || !checkWritten(warp, range))
    return false;
  for (Column &column : std::span(columns).subspan(range.first, range.count))
    column.loads[warp.index] = kNever;
  return true;
}

void TensorMemory::fenceLoads(Warp &warp) {
  if (!warp.asyncRegisters.isEmpty())
    return;
  for (Column &column : columns)
    if (auto load = column.loads.find(warp.index);
        load != column.loads.end() && load->second == kNever)
      load->second = warp.block.time;
}

} // namespace bquant::sim
