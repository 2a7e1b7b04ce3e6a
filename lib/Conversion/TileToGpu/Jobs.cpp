//===- Jobs.cpp - A kernel's view of the jobs -----------------------------===//

#include "Jobs.h"

#include "ExpertGroups.h"

using namespace llvm;

namespace bquant {

Val Jobs::getCount() {
  return geometry.groupsByExpert() ? ExpertGroups(kernel, variant).getCount()
                                   : getSize(variant.getJobs());
}

Job Jobs::get(Val index) {
  if (geometry.groupsByExpert())
    return ExpertGroups(kernel, variant).getJob(index);
  if (geometry.tileSlots > 1)
    return {index, e.i64(0), index * geometry.tileSlots, e.i32(0), e.i32(1)};
  int64_t width = geometry.schedule.tileColumns;
  Val tiles = getSize(max(variant.getColumnTiles(), 1));
  Val batch =
      geometry.product.batches.getConstant() == 1 ? e.i32(0) : index / tiles;
  Val firstColumn = (index - batch * tiles) * width;
  Val columns =
      width == 1 ? e.i32(1)
                 : min(getSize(geometry.product.columns) - firstColumn, width);
  return {index, access.getMatrix(batch), batch, firstColumn, columns};
}

Assignment Jobs::read(mlir::Value job) {
  auto op = job.getDefiningOp<tile::AssignmentOp>();
  return {{e.wrap(op.getIndex()), e.wrap(op.getMatrix()), e.wrap(op.getBatch()),
           e.wrap(op.getFirstColumn()), e.wrap(op.getColumns())},
          e.wrap(op.getPart()),
          e.wrap(op.getFirstRow()),
          e.wrap(op.getEndRow()),
          e.wrap(op.getFirstChunk()),
          e.wrap(op.getEndChunk()),
          e.wrap(op.getIsFirst())};
}

std::pair<Val, Val> Jobs::locate(const Job &job, Val column) {
  if (geometry.groupsByExpert())
    return {ExpertGroups(kernel, variant).getSlot(job.index, column), e.i32(0)};
  return {job.batch, job.firstColumn + column};
}

std::pair<Val, Val> Jobs::getRow(Val place, Val endRow) {
  if (geometry.rowOrder.empty())
    return {place, place < endRow};
  Val row = gatherIndexBits(place, geometry.rowOrder);
  Val exists = place < endRow;
  if (!variant.getPaddedRows().isSameAs(geometry.product.rows))
    exists = exists & (row < getSize(geometry.product.rows));
  return {row, exists};
}

Ptr Jobs::getPackedChunk(const Job &job, Val chunk) {
  return kernel.getMemory(variant.packedActivations) +
         (kernel.getSize(geometry.getChunks() * geometry.tileSlots) *
              job.index +
          chunk) *
             geometry.getChunkBytes();
}

} // namespace bquant
