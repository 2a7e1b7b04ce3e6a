//===- ScheduleSearch.cpp - Completes a schedule by the cost model --------===//

#include "ScheduleSearch.h"

#include "bquant/Emit/Gpu.h"

#include <numeric>

using namespace llvm;

namespace bquant {

namespace {

/// Each step tries the values of some fields, and calls the next.
class Search {
public:
  Search(GeometryCache &cache, const Schedule &given, const TypicalSizes &sizes)
      : cache(cache), product(cache.product),
        format(*product.weights.front().format), given(given), sizes(sizes),
        current(given) {}

  Expected<Choice> run();

private:
  template <typename T>
  void vary(T Schedule::*field, ArrayRef<std::type_identity_t<T>> values,
            function_ref<void()> next) {
    for (T value : given.*field == T() ? values : ArrayRef(given.*field)) {
      current.*field = value;
      next();
    }
  }

  void tryEngine();
  void tryDecoding();
  void trySlices();
  void tryWarps();
  void tryTiles();
  void tryStages();
  void consider(const Geometry &geometry);
  std::optional<Geometry> getGeometry();

  bool isBlockScaled() const { return current.engine == Engine::BlockScaled; }
  /// Whether a warp takes whole rows to the tensor cores.
  bool exchanges() const {
    return usesTensorCores(current.engine) && current.depthLanes == 1;
  }
  /// Whether tiles have many columns.
  bool isWide() const { return exchanges() || current.engine == Engine::Wgmma; }
  int64_t getPeriod() const {
    return std::lcm(current.slice * current.segmentLanes, format.block);
  }

  GeometryCache &cache;
  const Product &product;
  const Format &format;
  const Schedule &given;
  const TypicalSizes &sizes;
  Schedule current, best;
  double bestCycles = INFINITY;
  /// Whether to try shapes that are seldom good, since no other can run.
  bool isThorough = false;
  /// How often each reason has ruled out a candidate.
  std::map<std::string, int64_t> obstacles;
  /// Of the candidates that were sound but too large, what the smallest lacked.
  std::string shortage;
};

} // namespace

std::optional<Geometry> Search::getGeometry() {
  Expected<Geometry> geometry = Geometry::get(cache, current);
  if (geometry)
    return *geometry;
  handleAllErrors(geometry.takeError(), [&](const StringError &error) {
    StringRef reason = error.getMessage();
    if (error.convertToErrorCode() != std::errc::not_enough_memory)
      ++obstacles[reason.str()];
    else if (shortage.empty() || reason.compare_numeric(shortage) < 0)
      shortage = reason;
  });
  return std::nullopt;
}

void Search::consider(const Geometry &geometry) {
  if (double cycles = estimateCycles(geometry, sizes); cycles < bestCycles) {
    bestCycles = cycles;
    best = current;
  }
}

void Search::tryStages() {
  constexpr int64_t kMostStages = 8, kBytesInFlight = 34 << 10,
                    kBytesAtStart = 28 << 10;
  current.stages =
      given.stages
          ? given.stages
          : std::max<int64_t>({given.lookahead, given.startLookahead, 2});
  current.lookahead = current.startLookahead = current.stages;
  std::optional<Geometry> shallow = getGeometry();
  if (!shallow)
    return;
  if (!given.stages) {
    int64_t perStage = shallow->stageBytes + 16;
    if (shallow->activationStages > 0 && !shallow->streamsPieces())
      perStage += shallow->getChunkBytes() + 16;
    bool isStatic = product.rows.getConstant() && product.depth.getConstant() &&
                    product.batches.getConstant() && current.maxColumns != 0;
    int64_t useful = isStatic
                         ? std::min(estimateSteps(*shallow, sizes), kMostStages)
                         : kMostStages;
    if (const TensorMap &map = shallow->tensor; shallow->usesTensorMemory())
      useful = std::min(
          useful, (TensorMap::kColumns / shallow->residentBlocks - map.scales) /
                      map.stageColumns);
    int64_t room = cache.target.sharedBytesPerSm / shallow->residentBlocks -
                   kReservedBytes - 256 - shallow->shared.used;
    current.stages = std::max(
        std::min(current.stages + room / perStage, useful), current.stages);
  }
  current.lookahead =
      given.lookahead
          ? given.lookahead
          : std::clamp<int64_t>(
                divideCeilSigned(kBytesInFlight, shallow->stageBytes),
                std::min<int64_t>(std::max<int64_t>(given.startLookahead, 2),
                                  current.stages),
                current.stages);
  current.startLookahead =
      given.startLookahead
          ? given.startLookahead
          : std::clamp<int64_t>(kBytesAtStart / shallow->stageBytes, 1,
                                current.lookahead);
  if (std::optional<Geometry> geometry = getGeometry())
    consider(*geometry);
}

void Search::tryTiles() {
  int64_t across = getLanesDepth(current, getPeriod());
  int64_t whole = divideCeilSigned(sizes.depth, across);
  int64_t group =
      product.activationFormat ? product.activationFormat->group : 1;
  SmallVector<int64_t> depths;
  for (int64_t count : {1, 2, 3, 4, 6, 8, 16})
    if (int64_t depth = std::lcm(std::min(count, whole) * across, group);
        !is_contained(depths, depth))
      depths.push_back(depth);
  int64_t rows = current.warps / current.depthWarps *
                 (kWarpSize / std::min(current.depthLanes, kWarpSize));
  rows = std::max<int64_t>(rows, 1);
  SmallVector<int64_t> heights = {rows, 2 * rows, 4 * rows};
  if (isBlockScaled())
    heights = {ScaleAtom::kRows};

  vary(&Schedule::tileDepth, depths, [&] {
    vary(&Schedule::tileRows, heights, [&] {
      int64_t bytes = std::ssize(product.weights) * current.tileRows *
                      (current.tileDepth / format.block) *
                      format.getBlockBytes();
      bool isWholeRow = current.tileDepth >= sizes.depth;
      bool hasIdleWarps =
          current.tileDepth / (current.depthLanes * current.slice) <
          current.depthWarps;
      if (!isThorough && (bytes > (64 << 10) ||
                          (bytes < (8 << 10) && !isWholeRow) || hasIdleWarps))
        return;
      int64_t chunks = divideCeilSigned(sizes.depth, current.tileDepth);
      int64_t tiles = divideCeilSigned(sizes.rows, current.tileRows) *
                      sizes.batches *
                      divideCeilSigned(sizes.columns, current.tileColumns);
      SmallVector<int64_t> splits = {1};
      // These tiles cannot be cut across rows, so only a good split fills the
      // SMs.
      if (isBlockScaled() && product.rows.getConstant())
        append_range(splits, seq_inclusive<int64_t>(
                                 2, std::clamp<int64_t>(chunks, 2, 16)));
      for (int64_t waves : {1, 2})
        if (int64_t split =
                std::min({waves * cache.target.typicalSmCount / tiles, chunks,
                          int64_t{32}});
            split > splits.back() && product.rows.getConstant())
          splits.push_back(split);
      SmallVector<Packing> packings = {Packing::Streamed};
      if (product.depth.getConstant() && current.engine != Engine::Wgmma)
        packings = {Packing::Fused, Packing::Separate, Packing::Streamed};
      vary(&Schedule::splitDepth, splits, [&] {
        vary(&Schedule::packing, packings, [&] {
          // Two blocks of 12 warps leave a packing kernel no registers.
          SmallVector<Overlap> overlaps = {Overlap::None};
          if (cache.target.hasDependentLaunch && current.tileColumns <= 2 &&
              current.blocksPerSm == 1 &&
              (current.packing == Packing::Fused || current.warps % 8 == 0))
            overlaps.push_back(Overlap::Early);
          vary(&Schedule::overlap, overlaps, [&] { tryStages(); });
        });
      });
    });
  });
}

void Search::tryWarps() {
  SmallVector<int64_t> counts = {16, 12, 8};
  if (isWide())
    counts = {8, 12, 16, 4};
  if (isThorough)
    counts.append({2, 1});
  vary(&Schedule::warps, counts, [&] {
    SmallVector<int64_t> sharing;
    for (int64_t count :
         seq_inclusive<int64_t>(1, std::min<int64_t>(current.warps, 32)))
      if (current.warps % count == 0 &&
          (count == 1 || current.engine != Engine::Wgmma))
        sharing.push_back(count);
    vary(&Schedule::depthWarps, sharing, [&] { tryTiles(); });
  });
}

void Search::trySlices() {
  SmallVector<int64_t> slices = {64};
  if (cache.getArithmetic(current.engine, false)
              .value_or(Arithmetic())
              .operand == OperandType::Int8 ||
      exchanges())
    slices.append({128, 256});
  int64_t divisor = product.depth.getKnownDivisor();
  if (divisor % 64 != 0 || sizes.depth < 1024 ||
      current.engine == Engine::Fma || current.segmentLanes > 1 ||
      format.getBlockBytes() >= format.block || isThorough)
    slices.push_back(32);
  if (format.getBlockBytes() >= 2 * format.block || isThorough)
    slices.append({16, 8});
  if (isBlockScaled())
    slices = {ScaleAtom::kScales * format.block};
  vary(&Schedule::slice, slices, [&] {
    // Longer slices that only repeat shorter ones cost more code than they
    // save.
    bool isRepetition =
        current.slice > std::max<int64_t>(format.block, 128) &&
        format.getBlockBytes() * (current.slice / 2 / format.block) % 16 == 0;
    bool isMostlyIdle = current.depthLanes > 1 &&
                        getLanesDepth(current, getPeriod()) / 2 >= sizes.depth;
    if (isThorough || !((isRepetition && !given.slice) ||
                        (isMostlyIdle && !given.depthLanes)))
      tryWarps();
  });
}

void Search::tryDecoding() {
  SmallVector<int64_t> lanes = {1}, copies = {1};
  if (usesTensorCores(current.engine) && !isWide() &&
      cache.getArithmetic(current.engine, false)
              .value_or(Arithmetic())
              .scaling == Scaling::BySegment)
    for (int64_t count : {2, 4})
      if (2 * count <= current.tileColumns &&
          8 * count <= getSegment(format, 32))
        lanes.push_back(count);
  if (!isWide() && any_of(format.tables, [](const Table &table) {
        return table.rows > kWarpSize && table.columns >= 4;
      }))
    copies.append({32, 16});
  vary(&Schedule::segmentLanes, lanes,
       [&] { vary(&Schedule::tableCopies, copies, [&] { trySlices(); }); });
}

void Search::tryEngine() {
  bool isTensor = usesTensorCores(current.engine);
  SmallVector<int64_t> lanes = {32, 16, 8, 4};
  if (sizes.depth < 4 * std::max<int64_t>(format.block, 64) || isThorough)
    lanes.append({2, 1});
  if (isTensor)
    lanes = {4, 1};
  if (isBlockScaled())
    lanes = {1};
  if (current.engine == Engine::Wgmma)
    lanes = {4};

  int64_t columns = sizes.experts
                        ? divideCeilSigned(sizes.columns, sizes.experts)
                        : sizes.columns;
  vary(&Schedule::depthLanes, lanes, [&] {
    int64_t widest = isWide() ? 128 : isTensor ? 16 : 8;
    int64_t width =
        std::clamp<int64_t>(PowerOf2Ceil(columns), isWide() ? 8 : 1, widest);
    SmallVector<int64_t> widths = {width};
    if (current.engine == Engine::Wgmma && columns > width)
      widths.push_back(2 * width);
    if (width > 32 || (width > 2 && !isTensor))
      widths.push_back(width / 2);
    // Experts get uneven shares of the slots.
    if (sizes.experts && width < 16 && 2 * sizes.columns > sizes.experts)
      widths.push_back(std::max<int64_t>(2 * width, 4));
    if (!isThorough && !given.depthLanes && isTensor && !isBlockScaled() &&
        (isWide() ? columns < 4 : columns > 32))
      return;
    vary(&Schedule::tileColumns, widths, [&] { tryDecoding(); });
  });
}

Expected<Choice> Search::run() {
  const Target &target = cache.target;
  SmallVector<Engine> engines;
  auto addIfAble = [&](Engine engine, bool isWanted) {
    if (isWanted && cache.getArithmetic(engine, false))
      engines.push_back(engine);
  };
  addIfAble(Engine::Dp4a, sizes.columns <= 4 || sizes.experts);
  addIfAble(Engine::MmaInt8, sizes.columns > 1);
  addIfAble(Engine::MmaHalf, true);
  addIfAble(Engine::Wgmma, target.hasWgmma && sizes.columns > 16);
  addIfAble(Engine::Fma, engines.empty() ||
                             (sizes.columns == 1 && !product.activationFormat));

  // Instructions made for the formats come first.
  SmallVector<std::pair<SmallVector<Engine>, bool>> passes = {{engines, false},
                                                              {engines, true}};
  if (target.blockScaledMma != BlockScaledMma::None &&
      cache.getArithmetic(Engine::BlockScaled, false))
    passes.insert(passes.begin(), {{Engine::BlockScaled}, false});
  for (const auto &[candidates, thorough] : passes) {
    isThorough = thorough;
    obstacles.clear();
    vary(&Schedule::copy, {target.hasBulkCopy ? Copy::Bulk : Copy::Async}, [&] {
      vary(&Schedule::copyWarps, {3}, [&] {
        vary(
            &Schedule::blocksPerSm,
            sizes.columns == 1 ? ArrayRef<int64_t>{1, 2} : ArrayRef<int64_t>{1},
            [&] { vary(&Schedule::engine, candidates, [&] { tryEngine(); }); });
      });
    });
    if (bestCycles < INFINITY)
      return Choice{best, bestCycles};
  }
  if (!shortage.empty())
    return createStringError(shortage);
  return createStringError(
      std::ranges::max_element(obstacles, {}, [](const auto &entry) {
        return entry.second;
      })->first);
}

Expected<Choice> completeSchedule(GeometryCache &cache, const Schedule &given,
                                  const TypicalSizes &sizes) {
  return Search(cache, given, sizes).run();
}

} // namespace bquant
