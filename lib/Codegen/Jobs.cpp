//===- Jobs.cpp - How blocks share a product ------------------------------===//

#include "Jobs.h"

#include "ExpertGroups.h"
#include "bquant/Emit/Gpu.h"

using namespace llvm;

namespace bquant {

Size ProductPlan::getColumnTiles() const {
  const Schedule &schedule = geometry.schedule;
  if (schedule.maxColumns != 0 && schedule.maxColumns <= schedule.tileColumns)
    return 1;
  return ceilDiv(geometry.product.columns, schedule.tileColumns);
}

Size ProductPlan::getJobs() const {
  const Product &product = geometry.product;
  if (!geometry.groupsByExpert())
    return product.batches * getColumnTiles();
  return min(product.batches, product.batches / geometry.schedule.tileColumns +
                                  *product.experts + 1);
}

Size ProductPlan::getPaddedRows() const {
  int64_t permuted = int64_t{1} << geometry.rowOrder.size();
  return ceilDiv(geometry.product.rows, permuted) * permuted;
}

Size ProductPlan::getGranules() const {
  return ceilDiv(getPaddedRows(), geometry.getGranuleRows());
}

Size ProductPlan::getWork() const {
  return getJobs() * geometry.schedule.splitDepth * getGranules();
}

Size ProductPlan::getBlocks() const {
  return min(getWork(), Size::smCount() * geometry.schedule.blocksPerSm);
}

Jobs::Jobs(KernelBuilder &kernel, const ProductPlan &plan)
    : kernel(kernel), e(kernel.getEmitter()), plan(plan),
      geometry(plan.geometry), access(geometry.product.access(kernel)) {}

Val Jobs::getCount() {
  return geometry.groupsByExpert() ? ExpertGroups(kernel, plan).getCount()
                                   : getSize(plan.getJobs());
}

Job Jobs::get(Val index) {
  if (geometry.groupsByExpert())
    return ExpertGroups(kernel, plan).getJob(index);
  int64_t width = geometry.schedule.tileColumns;
  Val tiles = getSize(max(plan.getColumnTiles(), 1));
  Val batch =
      geometry.product.batches.getConstant() == 1 ? e.i32(0) : index / tiles;
  Val firstColumn = (index - batch * tiles) * width;
  Val columns =
      width == 1 ? e.i32(1)
                 : min(getSize(geometry.product.columns) - firstColumn, width);
  return {index, access->getMatrix(batch), batch, firstColumn, columns};
}

std::pair<Val, Val> Jobs::locate(const Job &job, Val column) {
  if (geometry.groupsByExpert())
    return {ExpertGroups(kernel, plan).getSlot(job.index, column), e.i32(0)};
  return {job.batch, job.firstColumn + column};
}

std::pair<Val, Val> Jobs::getRun() {
  Size blocks = max(plan.getBlocks(), 1);
  Val each, rest;
  if (geometry.groupsByExpert()) {
    Val work =
        kernel.getSize(plan.getGranules() * geometry.schedule.splitDepth) *
        getCount();
    each = work / kernel.getSize(blocks);
    rest = work - each * kernel.getSize(blocks);
  } else {
    each = kernel.getSize(plan.getWork() / blocks);
    rest = kernel.getSize(plan.getWork() % blocks);
  }
  Val block = getBlockIndex(e);
  rest = e.toI32(rest);
  return {each * block + min(block, rest), each + e.toI32(block < rest)};
}

Vals Jobs::forEachAssignment(
    ArrayRef<Val> state,
    function_ref<Vals(const Assignment &, ArrayRef<Val>)> body) {
  auto [first, count] = getRun();
  Val end = first + count;
  int64_t splits = geometry.schedule.splitDepth;
  auto visit = [&](Val pass, Val begin, Val stop, Val isFirst,
                   ArrayRef<Val> carried) {
    Val split = pass % splits;
    Val ownChunks = getSize(geometry.getOwnChunks());
    Val firstChunk = split * ownChunks;
    Val endRow = min(stop * geometry.getGranuleRows(),
                     kernel.getSize(plan.getPaddedRows()));
    return body(
        {get(pass / splits), split, e.toI32(begin) * geometry.getGranuleRows(),
         e.toI32(endRow), firstChunk,
         min(firstChunk + ownChunks, getSize(geometry.getChunks())), isFirst},
        carried);
  };
  if ((plan.getJobs() * splits).getConstant() == 1)
    return visit(e.i32(0), first, end, e.boolean(true), state);

  Val granules = kernel.getSize(max(plan.getGranules(), 1));
  Val firstPass = e.toI32(first / granules);
  Val endPass = e.select(count > 0, e.toI32((end - 1) / granules) + 1, 0);
  return e.loop(
      firstPass, endPass, 1, state, [&](Val pass, ArrayRef<Val> carried) {
        Val start = granules * pass;
        return visit(pass, max(first - start, 0), min(end - start, granules),
                     eq(pass, firstPass), carried);
      });
}

std::pair<Val, Val> Jobs::getRow(Val place, Val endRow) {
  if (geometry.rowOrder.empty())
    return {place, place < endRow};
  Val row = gatherIndexBits(place, geometry.rowOrder);
  Val exists = place < endRow;
  if (!plan.getPaddedRows().isSameAs(geometry.product.rows))
    exists = exists & (row < getSize(geometry.product.rows));
  return {row, exists};
}

Val Jobs::getChunkDepth(Val chunk) {
  const Size &depth = geometry.product.depth;
  int64_t tileDepth = geometry.schedule.tileDepth;
  if (depth.getKnownDivisor() % tileDepth == 0)
    return e.i32(tileDepth);
  if (geometry.getChunks().getConstant() == 1)
    return getSize(depth);
  return min(getSize(depth) - chunk * tileDepth, tileDepth);
}

} // namespace bquant
