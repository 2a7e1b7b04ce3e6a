//===- ScheduleSearch.cpp - Completes a schedule by the cost model --------===//

#include "ScheduleSearch.h"

#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"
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
        goal{product, cache.target, sizes, false, given.depthLanes != 0},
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

  SmallVector<const Engine *> findEngines(Aptitude aptitude);
  void tryEngines(ArrayRef<const Engine *> engines);
  void tryEngine();
  void tryDecoding();
  void trySlices();
  void tryWarps();
  bool suitsWaves() const;
  void tryTiles();
  void tryStages();
  void tryLockstep();
  void consider(const Geometry &geometry);
  std::optional<Geometry> getGeometry();

  int64_t getPeriod() const {
    return std::lcm(current.slice * current.segmentLanes, cache.periodUnit);
  }

  GeometryCache &cache;
  const Product &product;
  const Format &format;
  const Schedule &given;
  const TypicalSizes &sizes;
  SearchGoal goal;
  const Engine *engine = nullptr;
  SearchSpace space;
  Schedule current, best;
  double bestCycles = INFINITY;
  bool bestMixesLate = true;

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
  // One token is not worth a kernel that mixes its slots.
  bool mixesLate = product.epilogue.mixedSlots > geometry.tileSlots &&
                   sizes.columns <= product.getTokenColumns();
  double cycles = estimateCycles(geometry, sizes);
  if (std::pair(mixesLate, cycles) < std::pair(bestMixesLate, bestCycles)) {
    bestMixesLate = mixesLate;
    bestCycles = cycles;
    best = current;
  }
}

void Search::tryStages() {
  constexpr int64_t kMostStages = 8, kBytesInFlight = 34 << 10,
                    kBytesAtStart = 28 << 10;
  // All slots of a token may fit a small card only once.
  if (goal.isThorough && product.epilogue.mixedSlots > 1 &&
      std::max({given.stages, given.lookahead, given.startLookahead}) == 0) {
    current.stages = current.lookahead = current.startLookahead = 1;
    if (std::optional<Geometry> single = getGeometry())
      consider(*single);
  }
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
    if (const TensorMap &map = shallow->tensor; map.columns != 0)
      useful = std::min(
          useful, (TensorMap::kColumns / shallow->residentBlocks - map.scales) /
                      map.stageColumns);
    int64_t room = cache.target.sharedBytesPerSm / shallow->residentBlocks -
                   kReservedBytes - 256 - shallow->shared.used;
    current.stages = std::max(
        std::min(current.stages + room / perStage, useful), current.stages);
  }
  // The weights of experts start only once their activations are packed, and
  // so hold nothing up.
  bool isPaced = !product.experts || current.packing != Packing::Streamed;
  current.lookahead =
      given.lookahead
          ? given.lookahead
          : std::clamp<int64_t>(
                isPaced ? divideCeilSigned(kBytesInFlight, shallow->stageBytes)
                        : kMostStages,
                std::min<int64_t>(std::max<int64_t>(given.startLookahead, 2),
                                  current.stages),
                current.stages);
  current.startLookahead =
      given.startLookahead
          ? given.startLookahead
          : std::clamp<int64_t>(isPaced ? kBytesAtStart / shallow->stageBytes
                                        : kMostStages,
                                1, current.lookahead);
  if (std::optional<Geometry> geometry = getGeometry())
    consider(*geometry);
}

void Search::tryLockstep() {
  vary(&Schedule::copyWarps, {current.warps}, [&] {
    vary(&Schedule::stages, {2, 1}, [&] {
      current.lookahead = given.lookahead ? given.lookahead : current.stages;
      current.startLookahead =
          given.startLookahead ? given.startLookahead : current.stages;
      current.blocksPerSm = std::max<int64_t>(given.blocksPerSm, 1);
      // The rest of the geometry is the same for any number of blocks.
      if (std::optional<Geometry> geometry = getGeometry())
        vary(&Schedule::blocksPerSm, {1, 2, 3, 4, 8}, [&] {
          geometry->schedule = current;
          consider(*geometry);
        });
    });
  });
}

bool Search::suitsWaves() const {
  if (current.packing != Packing::Streamed || current.splitDepth != 1 ||
      !cache.rowOrder.empty())
    return false;
  // Without a tail, only where runs would be whole tiles as well.
  if (product.experts)
    return engine->traits.takesPieces && current.depthWarps == 1;
  return sizes.columns > (cache.columnRows.sector > kWarpSize ? 8 : 16);
}

void Search::tryTiles() {
  int64_t across = getLanesDepth(engine->traits, current, getPeriod());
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
  if (space.tileRows)
    heights = {space.tileRows};

  vary(&Schedule::tileDepth, depths, [&] {
    vary(&Schedule::tileRows, heights, [&] {
      int64_t bytes = std::ssize(product.weights) * current.tileRows *
                      (current.tileDepth / format.block) *
                      format.getBlockBytes();
      bool isWholeRow = current.tileDepth >= sizes.depth;
      bool hasIdleWarps =
          current.tileDepth / (current.depthLanes * current.slice) <
          current.depthWarps;
      bool isLockstep = current.copy == Copy::Lockstep;
      int64_t most = isLockstep ? cache.target.sharedBytesPerBlock : 64 << 10,
              least = isLockstep ? 2 << 10 : 8 << 10;
      if (!goal.isThorough &&
          (bytes > most || (bytes < least && !isWholeRow) || hasIdleWarps))
        return;
      int64_t chunks = divideCeilSigned(sizes.depth, current.tileDepth);
      int64_t tiles = divideCeilSigned(sizes.rows, current.tileRows) *
                      sizes.batches *
                      divideCeilSigned(sizes.columns, current.tileColumns);
      SmallVector<int64_t> splits = {1};
      // These tiles cannot be cut across rows, so only a good split fills the
      // SMs.
      if (space.tileRows && product.rows.getConstant())
        append_range(splits, seq_inclusive<int64_t>(
                                 2, std::clamp<int64_t>(chunks, 2, 16)));
      for (int64_t waves = 1; waves <= (isLockstep ? 4 : 2); waves *= 2)
        if (int64_t split =
                std::min({waves * sizes.getSms(cache.target) / tiles, chunks,
                          int64_t{32}});
            split > splits.back() && product.rows.getConstant())
          splits.push_back(split);
      SmallVector<Packing> packings = {Packing::Streamed};
      if (product.depth.getConstant() && space.keepsActivations)
        packings = {Packing::Fused, Packing::Separate, Packing::Streamed};
      // Drivers load a matrix from global memory a byte at a time.
      if (isLockstep && !engine->traits.usesTensorCores)
        packings.push_back(Packing::Direct);
      vary(&Schedule::splitDepth, splits, [&] {
        vary(&Schedule::packing, packings, [&] {
          // Two blocks of 12 warps leave a packing kernel no registers.
          SmallVector<Overlap> overlaps = {Overlap::None};
          if (!isLockstep && cache.target.hasDependentLaunch &&
              current.tileColumns <= 2 && current.blocksPerSm == 1 &&
              (current.packing == Packing::Fused || current.warps % 8 == 0))
            overlaps.push_back(Overlap::Early);
          SmallVector<WorkDistribution> distributions = {
              WorkDistribution::Runs};
          if (suitsWaves())
            distributions.insert(distributions.begin(),
                                 WorkDistribution::Waves);
          vary(&Schedule::overlap, overlaps, [&] {
            vary(&Schedule::distribution, distributions,
                 [&] { isLockstep ? tryLockstep() : tryStages(); });
          });
        });
      });
    });
  });
}

void Search::tryWarps() {
  SmallVector<int64_t> counts = space.warps;
  if (current.copy == Copy::Lockstep)
    counts = {16, 8, 4};
  // The rows of more may leave a wide tile no shared memory.
  if (current.copy == Copy::Lockstep && current.tileColumns >= 64)
    counts = {8, 4, 2};
  if (goal.isThorough)
    counts.append({2, 1});
  // A block mixes slots only if they have as many warps each.
  if (int64_t slots = product.epilogue.mixedSlots;
      slots > 1 && 8 % slots != 0 && current.tileColumns == 1)
    counts.push_back(llvm::divideCeilSigned(8, slots) * slots);
  vary(&Schedule::warps, counts, [&] {
    SmallVector<int64_t> sharing;
    for (int64_t count :
         seq_inclusive<int64_t>(1, std::min<int64_t>(current.warps, 32)))
      if (current.warps % count == 0 && (count == 1 || space.sharesRows))
        sharing.push_back(count);
    vary(&Schedule::depthWarps, sharing, [&] { tryTiles(); });
  });
}

void Search::trySlices() {
  SmallVector<int64_t> slices = {64};
  if (space.triesLongSlices)
    slices.append({128, 256});
  int64_t divisor = product.depth.getKnownDivisor();
  if (divisor % 64 != 0 || sizes.depth < 1024 || space.triesShortSlices ||
      current.segmentLanes > 1 || format.getBlockBytes() >= format.block ||
      goal.isThorough)
    slices.push_back(32);
  if (format.getBlockBytes() >= 2 * format.block || goal.isThorough)
    slices.append({16, 8});
  if (space.slice)
    slices = {space.slice};
  vary(&Schedule::slice, slices, [&] {
    // Longer slices that only repeat shorter ones cost more code than they
    // save.
    bool isRepetition =
        current.slice > std::max<int64_t>(format.block, 128) &&
        format.getBlockBytes() * (current.slice / 2 / format.block) % 16 == 0;
    bool isMostlyIdle =
        current.depthLanes > 1 &&
        getLanesDepth(engine->traits, current, getPeriod()) / 2 >= sizes.depth;
    if (goal.isThorough || !((isRepetition && !given.slice) ||
                             (isMostlyIdle && !given.depthLanes)))
      tryWarps();
  });
}

void Search::tryDecoding() {
  SmallVector<int64_t> lanes = {1}, copies = {1};
  if (engine->traits.sharesSegments)
    for (int64_t count : {2, 4})
      if (2 * count <= current.tileColumns &&
          8 * count <= getSegment(format, 32))
        lanes.push_back(count);
  auto isLarge = [](const Table &table) {
    return table.rows > kWarpSize && table.columns >= 4;
  };
  Arithmetic arithmetic = cache.getArithmetic(*engine).value_or(Arithmetic());
  if ((space.triesTableCopies && any_of(format.tables, isLarge)) ||
      arithmetic.roundsCodes)
    copies.append({32, 16});
  else if (arithmetic.operand == OperandType::BF16 &&
           arithmetic.scaling != Scaling::Rounded && hasExactPairs(format))
    copies.push_back(32);
  // Without `prmt`, small codes are looked up too.
  if (cache.target.vulkan && space.triesTableCopies)
    copies = {1, 16};
  vary(&Schedule::segmentLanes, lanes,
       [&] { vary(&Schedule::tableCopies, copies, [&] { trySlices(); }); });
}

void Search::tryEngine() {
  current.engine = engine->kind;
  space = engine->propose(goal);
  if (space.tileColumns.empty())
    return;
  vary(&Schedule::depthLanes, space.depthLanes, [&] {
    if (cache.findEngine(current) == engine)
      vary(&Schedule::tileColumns, space.tileColumns, [&] { tryDecoding(); });
  });
}

void Search::tryEngines(ArrayRef<const Engine *> engines) {
  SmallVector<int64_t> blocks = {1};
  if (sizes.columns == 1 || sizes.getMatrixColumns() > 2)
    blocks.push_back(2);
  auto tryEach = [&] {
    for (const Engine *candidate : engines) {
      engine = candidate;
      tryEngine();
    }
  };
  Copy usual = cache.target.vulkan        ? Copy::Lockstep
               : cache.target.hasBulkCopy ? Copy::Bulk
                                          : Copy::Async;
  vary(&Schedule::copy, {usual}, [&] {
    if (current.copy == Copy::Lockstep)
      return tryEach();
    vary(&Schedule::copyWarps, {3},
         [&] { vary(&Schedule::blocksPerSm, blocks, tryEach); });
  });
}

SmallVector<const Engine *> Search::findEngines(Aptitude aptitude) {
  return filter_to_vector(cache.engines, [&](const Engine *candidate) {
    if (given.engine != EngineKind::Unset)
      return aptitude == Aptitude::Fit && candidate->kind == given.engine;
    return candidate->rate(goal) == aptitude && cache.getArithmetic(*candidate);
  });
}

Expected<Choice> Search::run() {
  SmallVector<const Engine *> fit = findEngines(Aptitude::Fit);
  if (fit.empty())
    fit = findEngines(Aptitude::LastResort);
  for (const auto &[engines, isThorough] :
       {std::pair(findEngines(Aptitude::Native), false),
        {fit, false},
        {fit, true}}) {
    goal.isThorough = isThorough;
    obstacles.clear();
    tryEngines(engines);
    if (bestCycles < INFINITY && (isThorough || !bestMixesLate))
      return Choice{best, bestCycles};
  }
  if (!shortage.empty())
    return createStringError(shortage);
  if (obstacles.empty())
    return createStringError(cache.target.name + " has no engine for it");
  // A field that the search chose is not what the user has to change.
  auto getWeight = [&](const auto &obstacle) {
    StringRef subject = StringRef(obstacle.first).split(' ').first;
    auto isChosen = [&](const ScheduleField &field) {
      return field.name == subject && field.get(given) == 0;
    };
    return std::pair(none_of(getScheduleFields(), isChosen), obstacle.second);
  };
  return createStringError(
      std::ranges::max_element(obstacles, {}, getWeight)->first);
}

Expected<Choice> completeSchedule(GeometryCache &cache, const Schedule &given,
                                  const TypicalSizes &sizes) {
  return Search(cache, given, sizes).run();
}

} // namespace bquant
