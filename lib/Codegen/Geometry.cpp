//===- Geometry.cpp - All that follows from a schedule --------------------===//

#include "Geometry.h"

#include "bquant/Emit/Gpu.h"

#include "GeometryRules.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kMostSharedTableBytes = 16 << 10;

int64_t Geometry::getRowLanes() const {
  return kWarpSize / schedule.depthLanes;
}

int64_t Geometry::getGranuleRows() const {
  constexpr int64_t kRowsOfASector = 8;
  if (streamsPieces() || isBlockScaled())
    return schedule.tileRows;
  return rowOrder.empty() ? 1 : kRowsOfASector;
}

int64_t Geometry::getSumCount() const {
  int64_t rows = getStreams() * threadRows;
  if (usesTensorMemory())
    return 0;
  if (!holdsFragments())
    return rows * getOwnColumns();
  return rows * divideCeilSigned<int64_t>(schedule.tileColumns, 8) * 8 /
         schedule.depthLanes;
}

int64_t Geometry::estimateRegisters() const {
  int64_t sums = getSumCount();
  if (isBlockScaled())
    return 48 + sums;
  if (isDiagonal())
    return 40 + sums * (packed.segment < 32 ? 5 : 4) +
           4 * (schedule.segmentLanes - 1) * getStreams() * threadRows;
  if (usesWgmma())
    return 32 + sums + 12 * getStreams() * threadRows;
  if (exchanges())
    return arithmetic.scaling == Scaling::BySegment ? 56 + 3 * sums / 2
                                                    : 72 + sums;
  return 28 + sums + 8 * getStreams() * threadRows;
}

static void distribute(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  int64_t rowGroups = schedule.warps / schedule.depthWarps;
  geometry.period = std::lcm(schedule.slice * schedule.segmentLanes,
                             product.weights.front().format->block);
  geometry.warpRows = schedule.tileRows / rowGroups;
  geometry.threadRows = geometry.warpRows / geometry.getRowLanes();
}

/// Nothing is decoded: tensor cores take the weights as they are stored.
static void planBlockScaled(Geometry &geometry) {
  static const Plan kNoPlan;
  static const SliceFacts kNoFacts;
  const Schedule &schedule = geometry.schedule;
  geometry.plan = &kNoPlan;
  geometry.sliceFacts = &kNoFacts;
  geometry.rowOrder.clear();
  geometry.packed = {.operand = OperandType::E2M1,
                     .columns = schedule.tileColumns,
                     .period = schedule.slice,
                     .span = schedule.slice,
                     .segment = geometry.getFormat().block,
                     .hasScaleAtoms = geometry.usesTensorMemory()};
  if (!geometry.usesTensorMemory())
    return;
  TensorMap &map = geometry.tensor;
  map.streamColumns = divideCeilSigned<int64_t>(schedule.tileColumns, 32) * 32;
  map.scales =
      TensorMap::kSumStages * geometry.getStreams() * map.streamColumns;
  map.stageColumns = geometry.getChunkSlices() * (geometry.getStreams() + 1) *
                     TensorMap::kAtomColumns;
  map.columns = static_cast<int64_t>(
      PowerOf2Ceil(map.scales + schedule.stages * map.stageColumns));
}

static Error planDecoding(Geometry &geometry, GeometryCache &cache) {
  const Schedule &schedule = geometry.schedule;
  auto [operand, scaling] = geometry.arithmetic;
  bool scalesFragments = geometry.exchanges() && scaling == Scaling::BySegment;
  int64_t lanes = schedule.segmentLanes, span = schedule.slice * lanes;
  PlanRequest request = {geometry.period, std::gcd<int64_t>(span, 32)};
  request.tableCopies = schedule.tableCopies;
  if (operand == OperandType::Int8) {
    request.longestSegment =
        std::gcd(request.longestSegment, getActivationSpan(geometry.product));
    if (geometry.usesTensorCores())
      request.bytes = CodeKind::SignedBytes;
  } else {
    request.bytes = CodeKind::BiasedBytes;
    request.keepsE2M1 = geometry.target.hasFp4Convert;
    if (scalesFragments)
      request.longestSegment = 16;
  }
  const Plan &plan = cache.getPlan(request);
  geometry.plan = &plan;
  if (Error error = checkPlan(geometry))
    return error;
  int64_t run = PackedLayout::kPieceBytes / getBytes(operand);
  if (lanes > 1)
    run = std::min(run, plan.segment / lanes);
  geometry.sliceFacts =
      &cache.getSliceFacts(request, schedule.slice, {lanes, run});

  PackedLayout &packed = geometry.packed;
  packed = {operand,
            geometry.sliceFacts->shared.plan.order,
            schedule.tileColumns,
            schedule.depthLanes / lanes,
            geometry.period,
            span};
  packed.pieceBytes = lanes * run * getBytes(operand);
  if (geometry.usesWgmma()) {
    packed.period = schedule.slice;
    packed.pieceBytes = 4;
  } else if (geometry.streamsPieces()) {
    packed.span = std::gcd<int64_t>(schedule.slice, 64);
  }
  packed.segment = plan.segment;
  packed.recordSpan =
      operand == OperandType::Int8 ? request.longestSegment : plan.segment;
  packed.weightBias = operand == OperandType::Int8 ? plan.bias : 0;
  packed.hasSums = scaling == Scaling::BySegment && !plan.offsets.empty();
  return Error::success();
}

static void planActivations(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  geometry.slicePieces =
      geometry.packed.getUnits(schedule.slice * schedule.depthLanes);
  if (geometry.usesWgmma())
    geometry.slicePieces =
        schedule.slice / (schedule.tileColumns > 128 ? 8 : 16);
  if (schedule.packing != Packing::Streamed) {
    geometry.activationBytes =
        geometry.getOwnChunks().getConstant().value_or(0) *
        geometry.getChunkBytes();
  } else if (geometry.streamsPieces()) {
    geometry.activationStages = geometry.usesWgmma() ? 6 : 4;
    geometry.activationBytes = geometry.getSliceBytes() / geometry.slicePieces;
  } else {
    geometry.activationStages = schedule.stages;
    geometry.activationBytes = geometry.getChunkBytes();
  }
}

static void planScratch(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  if (geometry.usesTensorMemory())
    return;
  geometry.roundColumns = std::min<int64_t>(schedule.tileColumns, 16);
  geometry.scratchBytes = alignTo(
      geometry.roundColumns * geometry.getScratchPitch() * sizeof(float), 16);
  if (geometry.exchanges())
    geometry.scratchBytes = std::max(geometry.scratchBytes,
                                     geometry.getStreams() * geometry.warpRows *
                                         Geometry::kExchangePitch);
  else if (schedule.depthWarps > 1 && geometry.scratchBytes <= 256)
    geometry.scratchCopies = 2;
}

static void mapSharedMemory(Geometry &geometry, GeometryCache &cache) {
  const Schedule &schedule = geometry.schedule;
  for (unsigned plane : seq(geometry.product.weights.front().planes.size())) {
    PlaneTile &tile = geometry.planes.emplace_back(
        cache.getPlaneTile(schedule, geometry.period, plane));
    tile.offset = geometry.stageBytes;
    geometry.stageBytes +=
        geometry.getStreams() * schedule.tileRows * tile.pitch;
  }
  SharedMap &map = geometry.shared;
  auto take = [&](int64_t bytes) {
    return std::exchange(map.used, alignTo(map.used + bytes, 128));
  };
  geometry.hasSharedTables = schedule.tableCopies > 1 ||
                             geometry.plan->tableBytes <= kMostSharedTableBytes;
  map.tables = take(geometry.hasSharedTables ? geometry.plan->tableBytes : 0);
  map.weightBarriers = take(16 * schedule.stages);
  map.activationBarriers = take(16 * geometry.activationStages);
  if (geometry.usesTensorMemory()) {
    map.tensorAddress = take(4);
    map.sumBarriers = take(16 * TensorMap::kSumStages);
  }
  map.zeros =
      take(geometry.meetsZeros() ? geometry.packed.getOperandBytes() : 0);
  map.scratch =
      take(geometry.scratchCopies * schedule.warps * geometry.scratchBytes);
  map.activations = take(std::max<int64_t>(geometry.activationStages, 1) *
                         geometry.activationBytes);
  map.weights = take(schedule.stages * geometry.stageBytes);
  map.bytes = map.used;
}

/// The registers of each thread when `blocks` blocks share an SM.
static int64_t getRegisterLimit(const Geometry &geometry, int64_t blocks) {
  constexpr int64_t kRegistersPerLane = 512;
  int64_t warpsPerScheduler =
      divideCeilSigned(blocks * geometry.threads, 4 * kWarpSize);
  return std::min<int64_t>(kRegistersPerLane / warpsPerScheduler / 8 * 8, 255);
}

static void allotResources(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Target &target = geometry.target;
  int64_t helpers = schedule.engine == Engine::Wgmma
                        ? kWarpGroup
                        : schedule.copyWarps + (geometry.activationStages > 0) +
                              geometry.usesTensorMemory();
  geometry.threads = (schedule.warps + helpers) * kWarpSize;
  int64_t blocks =
      schedule.blocksPerSm * (schedule.overlap == Overlap::None ? 1 : 2);
  geometry.residentBlocks = blocks;

  geometry.registers = getRegisterLimit(geometry, blocks);
  if (target.hasWgmma && blocks == 1 && schedule.warps % kWarpGroup == 0 &&
      schedule.warps > kWarpGroup && helpers <= kWarpGroup &&
      geometry.estimateRegisters() > geometry.registers &&
      geometry.registers > Geometry::kCopierRegisters + 2 * schedule.warps) {
    geometry.threads = (schedule.warps + kWarpGroup) * kWarpSize;
    geometry.registers += (geometry.registers - Geometry::kCopierRegisters) /
                          (schedule.warps / kWarpGroup) / 8 * 8;
    geometry.raisesRegisters = true;
  }
  // Blocks go wherever there is room. With room for one more, some SMs would
  // get twice the work of others.
  if (target.hasDependentLaunch)
    geometry.shared.bytes =
        std::max(geometry.shared.bytes,
                 target.sharedBytesPerSm / (blocks + 1) / 128 * 128 -
                     kReservedBytes + 128);
}

Expected<Geometry> Geometry::get(GeometryCache &cache,
                                 const Schedule &schedule) {
  Geometry geometry = {cache.product, cache.target, schedule};
  geometry.rowOrder = cache.rowOrder;
  geometry.scalePrecision = cache.scalePrecision;
  if (Error error = checkLimits(geometry))
    return error;
  bool prefersRounding = geometry.exchanges();
  std::optional<Arithmetic> arithmetic =
      cache.getArithmetic(schedule.engine, prefersRounding);
  if (!arithmetic)
    return getArithmetic(cache.product, schedule.engine, prefersRounding)
        .takeError();
  geometry.arithmetic = *arithmetic;
  distribute(geometry);
  if (Error error = checkDistribution(geometry))
    return error;
  if (geometry.isBlockScaled())
    planBlockScaled(geometry);
  else if (Error error = planDecoding(geometry, cache))
    return error;
  planActivations(geometry);
  planScratch(geometry);
  mapSharedMemory(geometry, cache);
  allotResources(geometry);
  if (Error error = checkResources(geometry))
    return error;
  return geometry;
}

} // namespace bquant
