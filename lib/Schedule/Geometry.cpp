//===- Geometry.cpp - All that follows from a schedule --------------------===//

#include "bquant/Schedule/Geometry.h"

#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/GeometryRules.h"
#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kMostSharedTableBytes = 16 << 10;

int64_t Geometry::getRowLanes() const {
  return kWarpSize / schedule.depthLanes;
}

int64_t Geometry::getGranuleRows() const {
  constexpr int64_t kRowsOfASector = 8;
  if (takesWholeTiles())
    return schedule.tileRows;
  return rowOrder.empty() ? std::gcd(sectorRows, getTileHeight())
                          : kRowsOfASector;
}

int64_t Geometry::getResultRun() const {
  constexpr int64_t kRun = 4;
  bool isPlain = takesWholeTiles() && rowOrder.empty() &&
                 !traits.isAsynchronous && product.keepsRowsTogether();
  return isPlain && warpRows % kRun == 0 &&
                 product.rows.getKnownDivisor() % kRun == 0
             ? kRun
             : 1;
}

int64_t Geometry::getSumCount() const {
  int64_t rows = getOwnRows();
  if (traits.isAsynchronous)
    return 0;
  if (!traits.holdsFragments)
    return rows * getOwnColumns();
  return rows * divideCeilSigned<int64_t>(schedule.tileColumns, 8) * 8 /
         schedule.depthLanes;
}

bool Geometry::usesBulkCopies() const {
  return any_of(planes, std::mem_fn(&PlaneTile::isCopiedInBulk));
}

bool Geometry::usesAsyncCopies() const {
  return any_of(planes, std::mem_fn(&PlaneTile::isCopiedAsynchronously));
}

bool Geometry::usesStores() const {
  return any_of(planes, std::mem_fn(&PlaneTile::isPartlyStored));
}

bool Geometry::readsWeightsOnce() const {
  int64_t matrices =
      product.experts ? product.experts->getConstant().value_or(1) : 1;
  return schedule.tileColumns <= 16 ||
         (schedule.maxColumns != 0 &&
          schedule.maxColumns <= matrices * schedule.tileColumns);
}

int64_t Geometry::getFillArrivals() const {
  int64_t eachLane = usesStores() + usesAsyncCopies();
  return schedule.copyWarps * (kWarpSize * eachLane + usesBulkCopies());
}

static void distribute(Geometry &geometry, int64_t periodUnit) {
  const Schedule &schedule = geometry.schedule;
  int64_t rowGroups = schedule.warps / schedule.depthWarps;
  geometry.period =
      std::lcm(schedule.slice * schedule.segmentLanes, periodUnit);
  geometry.warpRows = schedule.tileRows / rowGroups;
  geometry.threadRows = geometry.warpRows / geometry.getRowLanes();
}

Error planDecoding(Geometry &geometry, GeometryCache &cache,
                   int64_t longestSegment) {
  const Schedule &schedule = geometry.schedule;
  auto [operand, scaling, roundsCodes] = geometry.arithmetic;

  int64_t lanes = schedule.segmentLanes, span = schedule.slice * lanes;
  PlanRequest request = {geometry.period, std::gcd<int64_t>(span, 32)};
  request.tableCopies = schedule.tableCopies;
  request.roundsTable = roundsCodes;
  request.permutesBytes = !geometry.target.vulkan;
  request.flushesScales =
      geometry.target.vulkan && scaling == Scaling::BySegment;
  if (operand == OperandType::Int8) {
    request.longestSegment =
        std::gcd(request.longestSegment, getActivationSpan(geometry.product));
    if (geometry.traits.usesTensorCores)
      request.bytes = CodeKind::SignedBytes;
  } else {
    request.bytes = CodeKind::BiasedBytes;
    request.keepsE2M1 = geometry.target.hasFp4Convert;
    request.longestSegment = std::min(request.longestSegment, longestSegment);
    if (operand != OperandType::F32 && scaling != Scaling::Rounded &&
        !geometry.target.vulkan) {
      request.halves =
          operand == OperandType::F16 ? Encoding::F16 : Encoding::BF16;
      request.scalesHalves = geometry.scalesHalves();
    }
  }
  const DecodePlan &plan = cache.plans.getPlan(geometry.getFormat(), request);
  geometry.plan = &plan;
  if (Error error = checkPlan(geometry))
    return error;
  int64_t run = PackedLayout::kPieceBytes / getBytes(operand);
  if (lanes > 1)
    run = std::min(run, plan.segment / lanes);
  geometry.sliceFacts = &cache.plans.getSliceFacts(
      geometry.getFormat(), request, schedule.slice, {lanes, run});

  PackedLayout &packed = geometry.packed;
  packed = {operand,
            geometry.sliceFacts->shared.plan.order,
            schedule.tileColumns,
            schedule.depthLanes / lanes,
            geometry.period,
            span};
  packed.pieceBytes = lanes * run * getBytes(operand);

  packed.segment = plan.segment;
  packed.recordSpan =
      operand == OperandType::Int8 ? request.longestSegment : plan.segment;
  packed.weightBias = operand == OperandType::Int8 ? plan.bias : 0;
  packed.hasSums = scaling == Scaling::BySegment && !plan.offsets.empty();
  return Error::success();
}

static void planActivations(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;

  if (schedule.packing != Packing::Streamed) {
    geometry.activationStages = 0;
    geometry.activationBytes =
        geometry.keepsActivations() * geometry.tileSlots *
        geometry.getOwnChunks().getConstant().value_or(0) *
        geometry.getChunkBytes();
  } else if (geometry.streamsPieces()) {
    geometry.activationBytes = geometry.getSliceBytes() / geometry.slicePieces;
    if (geometry.runsInLockstep())
      geometry.activationStages = 2;
  } else {
    geometry.activationStages = schedule.stages;
    geometry.activationBytes = geometry.getChunkBytes();
  }
}

static void planScratch(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  if (geometry.traits.isAsynchronous)
    return;
  if (geometry.roundColumns == 0)
    geometry.roundColumns = std::min<int64_t>(schedule.tileColumns, 16);
  geometry.scratchBytes = alignTo(
      geometry.roundColumns * geometry.getScratchPitch() * sizeof(float), 16);
  if (geometry.engineScratchBytes != 0)
    geometry.scratchBytes =
        std::max(geometry.scratchBytes, geometry.engineScratchBytes);
  else if (schedule.depthWarps > 1 && geometry.scratchBytes <= 256)
    geometry.scratchCopies = 2;
}

/// Gives pieces of activations the room that weights leave, up to what covers
/// the way from L2.
static void deepenPieceRing(Geometry &geometry) {
  constexpr int64_t kAmpleBytes = 64 << 10, kMostStages = 6;
  const Schedule &schedule = geometry.schedule;
  int64_t room = geometry.target.sharedBytesPerSm / geometry.residentBlocks -
                 kReservedBytes - 256 - geometry.shared.used -
                 schedule.stages * geometry.stageBytes;
  geometry.activationStages =
      std::max(geometry.activationStages,
               std::min(std::min(room, kAmpleBytes) / geometry.activationBytes,
                        kMostStages));
}

static void mapSharedMemory(Geometry &geometry, GeometryCache &cache) {
  const Schedule &schedule = geometry.schedule;
  for (unsigned plane : seq(geometry.product.weights.front().planes.size())) {
    PlaneTile &tile =
        geometry.planes.emplace_back(cache.getPlaneTile(geometry, plane));
    tile.offset = geometry.stageBytes;
    geometry.stageBytes +=
        geometry.getStreams() * geometry.tileSlots * tile.bytes;
  }
  SharedMap &map = geometry.shared;
  auto take = [&](int64_t bytes) {
    return std::exchange(map.used, alignTo(map.used + bytes, 128));
  };
  geometry.hasSharedTables = schedule.tableCopies > 1 ||
                             geometry.plan->tableBytes <= kMostSharedTableBytes;
  map.tables = take(geometry.hasSharedTables ? geometry.plan->tableBytes : 0);
  if (!geometry.runsInLockstep()) {
    map.weightBarriers = take(16 * schedule.stages);
    map.activationBarriers = take(16 * geometry.activationStages);
  }
  if (geometry.traits.isAsynchronous) {
    map.tensorAddress = take(4);
    map.sumBarriers = take(16 * TensorMap::kSumStages);
  }
  map.zeros = take(geometry.zeroBytes);
  // A prologue's rows need it only while no sums do.
  int64_t rowBytes = schedule.packing == Packing::Fused
                         ? geometry.product.prologue.getBytes()
                         : 0;
  map.scratch = take(
      std::max(geometry.scratchCopies * schedule.warps * geometry.scratchBytes,
               geometry.tileSlots * schedule.tileColumns * rowBytes));
  if (geometry.streamsPieces() && geometry.activationStages > 0 &&
      !geometry.runsInLockstep())
    deepenPieceRing(geometry);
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
  if (geometry.runsInLockstep()) {
    // No block waits for another, so those that do not fit run later.
    geometry.threads = schedule.warps * kWarpSize;
    geometry.residentBlocks = 1;
    geometry.registers = getRegisterLimit(geometry, 1);
    return;
  }
  int64_t helpers = geometry.traits.runsInWarpGroups
                        ? kWarpGroup
                        : schedule.copyWarps + (geometry.activationStages > 0) +
                              geometry.traits.isAsynchronous;
  geometry.threads = (schedule.warps + helpers) * kWarpSize;
  int64_t blocks = geometry.residentBlocks;

  geometry.registers = getRegisterLimit(geometry, blocks);
  if (target.hasWgmma && blocks == 1 && schedule.warps % kWarpGroup == 0 &&
      schedule.warps > kWarpGroup && helpers <= kWarpGroup &&
      geometry.engine.estimateRegisters(geometry) > geometry.registers &&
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

static Expected<Geometry> build(GeometryCache &cache, const Schedule &schedule,
                                int64_t tileSlots) {
  const Engine *engine = cache.findEngine(schedule);
  if (!engine)
    return createStringError(cache.target.name + " lacks its engine");
  Geometry geometry = {cache.product, cache.target, schedule, *engine,
                       engine->traits};
  geometry.tileSlots = engine->traits.decodes ? tileSlots : 1;
  geometry.residentBlocks =
      schedule.blocksPerSm * (schedule.overlap == Overlap::None ? 1 : 2);
  geometry.rowOrder = cache.rowOrder;
  geometry.sectorRows = cache.columnRows.sector;
  geometry.scalePrecision = cache.scalePrecision;
  if (Error error = checkLimits(geometry))
    return error;
  std::optional<Arithmetic> arithmetic = cache.getArithmetic(*engine);
  if (!arithmetic)
    return engine->getArithmetic(cache.product).takeError();
  geometry.arithmetic = *arithmetic;
  distribute(geometry, cache.periodUnit);
  if (Error error = checkDistribution(geometry))
    return error;
  groupRows(geometry, cache.columnRows);
  if (Error error = engine->planOperands(geometry, cache))
    return error;
  planActivations(geometry);
  planScratch(geometry);
  mapSharedMemory(geometry, cache);
  allotResources(geometry);
  if (Error error = checkResources(geometry))
    return error;
  return geometry;
}

Expected<Geometry> Geometry::get(GeometryCache &cache,
                                 const Schedule &schedule) {
  int64_t slots = cache.product.epilogue.mixedSlots;
  if (slots > 1 && schedule.tileColumns == 1 && schedule.splitDepth == 1 &&
      is_contained({Packing::Fused, Packing::Separate}, schedule.packing) &&
      schedule.warps % (slots * schedule.depthWarps) == 0 &&
      schedule.tileRows <= slots * schedule.warps * kWarpSize &&
      cache.rowOrder.empty())
    if (std::optional<Geometry> mixing =
            expectedToOptional(build(cache, schedule, slots)))
      return *mixing;
  return build(cache, schedule, /*tileSlots=*/1);
}

} // namespace bquant
