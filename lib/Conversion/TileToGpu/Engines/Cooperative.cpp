//===- Cooperative.cpp - What Vulkan's matrix engines share ---------------===//

#include "Cooperative.h"

using namespace llvm;

namespace bquant {

static bquant_matrix_shape getShape(const Target &target, EngineKind kind) {
  const bquant_vulkan_needs &needs = target.vulkan->needs;
  return kind == EngineKind::MmaInt8 ? needs.int8 : needs.f16;
}

static mlir::Type getType(mlir::Builder &builder, OperandType operand) {
  if (operand == OperandType::Int8)
    return builder.getI8Type();
  return operand == OperandType::F16 ? builder.getF16Type()
                                     : builder.getBF16Type();
}

CooperativeTiles::CooperativeTiles(Emitter &e, const Geometry &geometry,
                                   Val lane)
    : e(e), geometry(geometry),
      shape(getShape(geometry.target, geometry.engine.kind)), lane(lane),
      matrices(e, getType(e.builder, geometry.arithmetic.operand), shape.rows,
               shape.columns, shape.depth, geometry.target.subgroup),
      firstRow(geometry.target.subgroup == kWarpSize
                   ? Val(0)
                   : lane & -geometry.target.subgroup) {
  for (int64_t own : seq(geometry.getOwnRows()))
    for (int64_t row = 0; row < geometry.target.subgroup; row += shape.rows)
      tileRows.push_back(own * kWarpSize + row);
}

CooperativeEngine::CooperativeEngine(EngineKind kind, int64_t stepDepth,
                                     int64_t rowRegisters)
    : SliceEngine(kind, {.usesTensorCores = true,
                         .holdsFragments = true,
                         .takesPieces = true,
                         .mostColumns = 128,
                         .rowRegisters = rowRegisters}),
      stepDepth(stepDepth) {}

bool CooperativeEngine::isFor(const Target &target) const {
  return target.vulkan && target.vulkan->hasMatrices();
}

void CooperativeEngine::checkTile(const Geometry &geometry,
                                  Rules &rules) const {
  const Schedule &schedule = geometry.schedule;
  rules.require(schedule.depthLanes == 1,
                "cooperative matrices need depth_lanes = 1");
  rules.requireMultiple("tile_columns", schedule.tileColumns,
                        getShape(geometry.target, kind).columns);
  rules.requireMultiple("slice", schedule.slice, stepDepth);
}

Error CooperativeEngine::planOperands(Geometry &geometry,
                                      GeometryCache &cache) const {
  if (Error error = planDecoding(geometry, cache))
    return error;
  PackedLayout &packed = geometry.packed;
  packed.joinsFields = true;
  packed.pieceBytes = 32;
  if (geometry.schedule.packing != Packing::Direct &&
      packed.span * getBytes(packed.operand) % 64 == 0) {
    packed.pieceBytes = 64;
    packed.pieceGap = 16;
  }
  geometry.roundColumns = getShape(geometry.target, kind).columns;
  return Error::success();
}

Aptitude CooperativeEngine::rate(const SearchGoal &goal) const {
  return goal.sizes.getMatrixColumns() < 4 ? Aptitude::Poor : Aptitude::Fit;
}

SearchSpace CooperativeEngine::propose(const SearchGoal &goal) const {
  int64_t narrowest = getShape(goal.target, kind).columns;
  SearchSpace space{.tileColumns = proposeColumns(goal, narrowest, 128, 16),
                    .depthLanes = {1},
                    .triesShortSlices = true,
                    .triesTableCopies = false};
  // Shared memory is small.
  if (space.tileColumns.front() == 128)
    space.tileColumns.push_back(32);
  return space;
}

void CooperativeEngine::spillFragments(Emitter &e, const Geometry &geometry,
                                       Val lane, ArrayRef<Val> sums,
                                       int64_t round, Ptr scratch) const {
  CooperativeTiles tiles(e, geometry, lane);
  for (int64_t tile : seq(std::ssize(tiles.tileRows)))
    tiles.matrices.storeColumns(
        sums.slice(tiles.locateSums(tile, round * tiles.shape.columns),
                   tiles.matrices.getLength()),
        scratch + tiles.firstRow * 4 + tiles.tileRows[tile] * 4,
        4 * geometry.getScratchPitch());
}

} // namespace bquant
