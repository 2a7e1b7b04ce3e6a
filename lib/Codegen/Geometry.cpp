//===- Geometry.cpp - All that follows from a schedule --------------------===//

#include "Geometry.h"

#include "bquant/Emit/Gpu.h"

#include <numeric>

using namespace llvm;

namespace bquant {

static constexpr int64_t kWarpGroup = 4;
static constexpr int64_t kMostThreads = 1024;
/// Of the 16 barriers, one is the block's and one the multiplying warps'.
static constexpr int64_t kMostRowGroups = 14;
/// The shared memory that the driver takes for each block.
static constexpr int64_t kReservedBytes = 1024;
static constexpr int64_t kMostStages = 16;
static constexpr int64_t kLongestSlice = 1024;
static constexpr int64_t kLongestPeriod = 32 * kLongestSlice;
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
    return rows * schedule.tileColumns;
  return rows * divideCeilSigned<int64_t>(schedule.tileColumns, 8) * 8 /
         schedule.depthLanes;
}

int64_t Geometry::estimateRegisters() const {
  int64_t sums = getSumCount();
  if (isBlockScaled())
    return 48 + sums;
  if (isDiagonal())
    return 40 + sums * (packed.segment < 32 ? 5 : 4);
  if (usesWgmma())
    return 32 + sums + 12 * getStreams() * threadRows;
  if (exchanges())
    return arithmetic.scaling == Scaling::BySegment ? 56 + 3 * sums / 2
                                                    : 72 + sums;
  return 28 + sums + 8 * getStreams() * threadRows;
}

namespace {

/// Keeps the first rule that does not hold.
class Rules {
public:
  bool require(bool holds, const Twine &rule) {
    if (!holds && broken.empty())
      broken = rule.str();
    return broken.empty();
  }
  bool requireMultiple(StringRef field, int64_t value, int64_t divisor) {
    return require(value % divisor == 0, field + " must be a multiple of " +
                                             Twine(divisor) + ", but is " +
                                             Twine(value));
  }
  bool requireAtMost(const Twine &what, int64_t value, int64_t most) {
    return require(value <= most, what + " must be at most " + Twine(most) +
                                      ", but is " + Twine(value));
  }
  Error takeError(std::errc code = std::errc::invalid_argument) const {
    return broken.empty()
               ? Error::success()
               : createStringError(std::make_error_code(code), broken);
  }

private:
  std::string broken;
};

} // namespace

static Error checkLimits(const Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Target &target = geometry.target;
  Rules rules;
  rules.require(schedule.copy != Copy::Bulk || target.hasBulkCopy,
                target.name + " has no bulk copies");
  rules.require(schedule.engine != Engine::Wgmma || target.hasWgmma,
                target.name + " has no wgmma");
  rules.require(schedule.packing == Packing::Streamed ||
                    geometry.product.depth.getConstant(),
                "a dynamic K needs packing = streamed");
  rules.require(!geometry.isBlockScaled() ||
                    target.blockScaledMma != BlockScaledMma::None,
                target.name + " has no block-scaled instructions");
  rules.requireAtMost("slice", schedule.slice, kLongestSlice);
  rules.requireAtMost("stages", schedule.stages, kMostStages);
  rules.requireAtMost("start_lookahead", schedule.startLookahead,
                      schedule.lookahead);
  rules.requireAtMost("lookahead", schedule.lookahead, schedule.stages);
  rules.require(schedule.overlap == Overlap::None || target.hasDependentLaunch,
                target.name +
                    " has no dependent launch, so overlap must be none");
  rules.requireAtMost("warps", schedule.warps, kMostThreads / kWarpSize);
  rules.requireAtMost("copy_warps", schedule.copyWarps, 8);
  rules.requireAtMost("blocks_per_sm", schedule.blocksPerSm, 8);
  rules.requireAtMost("split_depth", schedule.splitDepth, 256);
  rules.requireAtMost("tile_depth", schedule.tileDepth, 8 * kLongestPeriod);
  rules.requireAtMost("tile_columns", schedule.tileColumns,
                      geometry.usesWgmma() ? 256
                      : geometry.usesTensorCores() && schedule.depthLanes == 1
                          ? 128
                          : 16);
  rules.require(isPowerOf2_64(schedule.depthLanes) &&
                    schedule.depthLanes <= kWarpSize,
                "depth_lanes must be a power of two up to 32");
  rules.requireMultiple("warps", schedule.warps, schedule.depthWarps);
  return rules.takeError();
}

static void checkBlockScaled(const Geometry &geometry, Rules &rules) {
  const Schedule &schedule = geometry.schedule;
  int64_t slice = ScaleAtom::kScales * geometry.getFormat().block;
  rules.require(
      schedule.depthLanes == 1 && schedule.tileRows == ScaleAtom::kRows &&
          schedule.slice == slice,
      "block_scaled needs depth_lanes = 1, tile_rows = 128 and slice = " +
          Twine(slice));
  rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
  if (geometry.usesTensorMemory())
    rules.require(
        schedule.warps == kWarpGroup && schedule.depthWarps == 1 &&
            schedule.packing == Packing::Streamed,
        "block_scaled on " + geometry.target.name +
            " needs warps = 4, depth_warps = 1 and packing = streamed");
}

static void checkTensorCores(const Geometry &geometry, Rules &rules) {
  const Schedule &schedule = geometry.schedule;
  if (schedule.engine == Engine::Wgmma) {
    // It reads only what bulk copies wrote, which saves a proxy fence.
    rules.require(schedule.depthLanes == 4 && schedule.depthWarps == 1,
                  "wgmma needs depth_lanes = 4 and depth_warps = 1");
    rules.require(schedule.packing == Packing::Streamed,
                  "wgmma needs packing = streamed");
    rules.requireMultiple("warps", schedule.warps, kWarpGroup);
    rules.requireAtMost("copy_warps", schedule.copyWarps, kWarpGroup - 1);
  }
  if (geometry.exchanges()) {

    rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
    rules.requireMultiple("slice", schedule.slice,
                          Geometry::kExchangeBytes /
                              getBytes(geometry.arithmetic.operand));
    return;
  }
  rules.require(schedule.depthLanes == 4,
                "tensor cores need depth_lanes = 1 or 4");
  if (geometry.usesWgmma()) {
    rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
    rules.requireMultiple("slice", schedule.slice, 16);
  } else {
    rules.require(isPowerOf2_64(schedule.tileColumns),
                  "tile_columns must be a power of two");
  }
  rules.require(geometry.getStreams() * geometry.threadRows % 2 == 0,
                "tile_rows must give each warp a multiple of 16 rows");
}

static Error distribute(Geometry &geometry) {
  const Schedule &schedule = geometry.schedule;
  const Product &product = geometry.product;
  int64_t rowGroups = schedule.warps / schedule.depthWarps;
  geometry.period =
      std::lcm(schedule.slice, product.weights.front().format->block);
  geometry.warpRows = schedule.tileRows / rowGroups;
  geometry.threadRows = geometry.warpRows / geometry.getRowLanes();

  Rules rules;
  rules.requireMultiple("tile_rows", schedule.tileRows,
                        rowGroups * geometry.getRowLanes());
  rules.requireAtMost("a thread's share of tile_rows", geometry.threadRows, 8);
  rules.requireMultiple("slice", schedule.slice,
                        geometry.arithmetic.operand == Operand::Int8 ? 16 : 8);
  rules.requireAtMost("the least common multiple of slice and block",
                      geometry.period, kLongestPeriod);
  rules.requireMultiple("tile_depth", schedule.tileDepth,
                        geometry.getLanesDepth());
  if (product.activationFormat && !product.storedActivations)
    rules.requireMultiple("tile_depth", schedule.tileDepth,
                          product.activationFormat->group);
  if (schedule.depthWarps > 1)
    rules.requireAtMost("warps / depth_warps", rowGroups, kMostRowGroups);
  if (geometry.isBlockScaled())
    checkBlockScaled(geometry, rules);
  else if (geometry.usesTensorCores())
    checkTensorCores(geometry, rules);
  return rules.takeError();
}

/// Nothing is decoded: tensor cores take the weights as they are stored.
static void planBlockScaled(Geometry &geometry) {
  static const Plan kNoPlan;
  static const SliceFacts kNoFacts;
  const Schedule &schedule = geometry.schedule;
  geometry.plan = &kNoPlan;
  geometry.sliceFacts = &kNoFacts;
  geometry.weightPlanes = BlockScaledPlanes::find(geometry.getFormat())
                              .value_or(BlockScaledPlanes());
  geometry.activationPlanes =
      BlockScaledPlanes::find(*geometry.product.activationFormat)
          .value_or(BlockScaledPlanes());
  geometry.rowOrder.clear();
  geometry.packed = {.operand = Operand::E2M1,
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
  PlanRequest request = {geometry.period,
                         std::gcd<int64_t>(schedule.slice, 32)};
  if (operand == Operand::Int8) {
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
  geometry.sliceFacts = &cache.getSliceFacts(request, schedule.slice);
  if (scalesFragments && plan.segment < 16)
    return createStringError("depth_lanes = 1 needs groups of 16 elements");

  PackedLayout &packed = geometry.packed;
  packed = {
      operand,         plan.order,    schedule.tileColumns, schedule.depthLanes,
      geometry.period, schedule.slice};
  if (geometry.usesWgmma()) {
    packed.period = schedule.slice;
    packed.pieceBytes = 4;
  } else if (geometry.streamsPieces()) {
    packed.span = std::gcd<int64_t>(schedule.slice, 64);
  }
  packed.segment = plan.segment;
  packed.recordSpan =
      operand == Operand::Int8 ? request.longestSegment : plan.segment;
  packed.weightBias = operand == Operand::Int8 ? plan.bias : 0;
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

static void mapSharedMemory(Geometry &geometry, const GeometryCache &cache) {
  const Schedule &schedule = geometry.schedule;
  for (unsigned plane : seq(geometry.product.weights.front().planes.size())) {
    PlaneTile &tile = geometry.planes.emplace_back(
        getPlaneTile(geometry.product, schedule, geometry.period, plane,
                     cache.longestPieces[plane]));
    tile.offset = geometry.stageBytes;
    geometry.stageBytes +=
        geometry.getStreams() * schedule.tileRows * tile.pitch;
  }
  SharedMap &map = geometry.shared;
  auto take = [&](int64_t bytes) {
    return std::exchange(map.used, alignTo(map.used + bytes, 128));
  };
  int64_t tableBytes = std::ssize(geometry.plan->tableData);
  geometry.hasSharedTables = tableBytes <= kMostSharedTableBytes;
  map.tables = take(geometry.hasSharedTables ? tableBytes : 0);
  map.weightBarriers = take(16 * schedule.stages);
  map.activationBarriers = take(16 * geometry.activationStages);
  if (geometry.usesTensorMemory()) {
    map.tensorAddress = take(4);
    map.sumBarriers = take(16 * TensorMap::kSumStages);
  }
  map.zeros =
      take(geometry.isDiagonal() ? geometry.packed.getOperandBytes() : 0);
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

static Error checkResources(Geometry &geometry) {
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

  Rules rules;
  rules.requireAtMost("the number of threads", geometry.threads, kMostThreads);
  rules.require(geometry.shared.bytes <= target.sharedBytesPerBlock,
                "it needs " + Twine(geometry.shared.bytes) +
                    " bytes of shared memory, but " + target.name + " has " +
                    Twine(target.sharedBytesPerBlock));
  rules.require(blocks * (geometry.shared.bytes + kReservedBytes) <=
                        target.sharedBytesPerSm &&
                    blocks * geometry.threads <= target.threadsPerSm,
                "blocks_per_sm and overlap ask for " + Twine(blocks) +
                    " blocks on an SM, which do not fit");
  rules.requireAtMost("the columns of tensor memory on an SM",
                      blocks * geometry.tensor.columns, TensorMap::kColumns);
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
  int64_t fewestRegisters = geometry.getSumCount() + 24 +
                            (geometry.exchanges() ? 32 : 4) *
                                geometry.getStreams() * geometry.threadRows;
  rules.require(fewestRegisters <= geometry.registers,
                "a thread has too few registers for its " +
                    Twine(geometry.getSumCount()) + " sums");

  // Blocks go wherever there is room. With room for one more, some SMs would
  // get twice the work of others.
  if (target.hasDependentLaunch)
    geometry.shared.bytes =
        std::max(geometry.shared.bytes,
                 target.sharedBytesPerSm / (blocks + 1) / 128 * 128 -
                     kReservedBytes + 128);
  return rules.takeError(std::errc::not_enough_memory);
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
  if (Error error = distribute(geometry))
    return error;
  if (geometry.isBlockScaled())
    planBlockScaled(geometry);
  else if (Error error = planDecoding(geometry, cache))
    return error;
  planActivations(geometry);
  planScratch(geometry);
  mapSharedMemory(geometry, cache);
  if (Error error = checkResources(geometry))
    return error;
  return geometry;
}

} // namespace bquant
