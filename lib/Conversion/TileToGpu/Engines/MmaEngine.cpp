//===- MmaEngine.cpp - What the engines of mma.sync share -----------------===//

#include "MmaEngine.h"

#include <cmath>

using namespace llvm;

namespace bquant {

MmaInput getMmaInput(const Geometry &geometry) {
  if (geometry.arithmetic.operand == OperandType::Int8)
    return MmaInput::S8;
  return geometry.arithmetic.operand == OperandType::F16 ? MmaInput::F16
                                                         : MmaInput::BF16;
}

void requireRowPairs(const Geometry &geometry, Rules &rules) {
  rules.require(geometry.getOwnRows() % 2 == 0,
                "tile_rows must give each warp a multiple of 16 rows");
}

void NarrowMmaEngine::checkTile(const Geometry &geometry, Rules &rules) const {
  rules.require(geometry.schedule.depthLanes == 4,
                "tensor cores need depth_lanes = 1 or 4");
  rules.require(isPowerOf2_64(geometry.schedule.tileColumns),
                "tile_columns must be a power of two");
  requireRowPairs(geometry, rules);
}

SearchSpace NarrowMmaEngine::propose(const SearchGoal &goal) const {
  if (goal.isSelective() && goal.sizes.getMatrixColumns() > 32)
    return {};
  return {.tileColumns = proposeColumns(goal, 1, 16, 16),
          .depthLanes = {4},
          .triesLongSlices = isInteger()};
}

SliceCost NarrowMmaEngine::estimateSteps(const Geometry &geometry,
                                         double columns) {
  DecodedSliceCost cost(geometry);
  double tiles = std::ceil(cost.columns / columns);
  cost.rowInstructions += cost.words / 4 * tiles;
  cost.tensorCycles = cost.rows * cost.words / 4 * tiles * kMmaCycles;
  cost.loads = (tiles * cost.words + cost.columns * cost.recordWords) / 4;
  return cost.getTotal();
}

Vals NarrowMmaEngine::multiplyStep(Slice &slice, size_t firstRow,
                                   UnitReader &unit, int64_t position,
                                   int64_t column, ArrayRef<Val> sums) {
  int64_t perWord = 4 / getBytes(slice.geometry.arithmetic.operand);
  Vals a, b;
  for (int64_t own : {position, position + perWord}) {
    for (SliceDecoder &row : slice.rows.slice(firstRow, 2))
      a.push_back(row.getOperands(own));
    b.push_back(unit.getOperands(slice.geometry.getUnitPosition(own), column));
  }
  return multiplyFragments(slice.e, getMmaInput(slice.geometry), a, b, sums);
}

} // namespace bquant
