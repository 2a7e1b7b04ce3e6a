//===- ScheduleChoice.cpp - Schedules for every column count --------------===//

#include "bquant/Schedule/ScheduleChoice.h"

#include "ScheduleSearch.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Dialect/BQuant/IR/ScheduleFields.h"

using namespace llvm;

namespace bquant {

static constexpr int64_t kInvariantColumns = 16;
/// What a schedule without a limit is chosen for, as a multiple of the limit
/// below.
static constexpr int64_t kOpenRange = 8;

/// What a schedule must gain on the next wider one to be worth its code.
static constexpr double kLeastGain = 1.04;

/// The column counts at which a schedule may end. The last is 0.
static SmallVector<int64_t> getLimits(GeometryCache &cache,
                                      const ScheduleOptions &options) {
  bool hasTensorCores = any_of(cache.engines, [&](const Engine *engine) {
    return engine->traits.usesTensorCores && cache.getArithmetic(*engine);
  });
  SmallVector<int64_t> limits = {1, 4, 0};
  if (cache.product.experts) {
    int64_t experts = TypicalSizes(cache.product, 1).experts;
    limits = {std::max<int64_t>(experts / 2, 8)};
    for (int64_t slots : {2, 4, 8, 16, 32, 64})
      limits.push_back(slots * std::max<int64_t>(experts, 8));
    limits.push_back(0);
  } else if (cache.target.vulkan) {
    limits = {1, 2, 4, 8, 0};
    if (hasTensorCores)
      limits = {1, 2, 4, 8, 16, 32, 128, 0};
  } else if (hasTensorCores) {
    limits = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 0};
  }
  if (options.batchInvariant) {
    erase_if(limits, [](int64_t limit) {
      return limit != 0 && limit <= kInvariantColumns;
    });
    limits.insert(limits.begin(), kInvariantColumns);
  }
  return limits;
}

ScheduleOptions getScheduleOptions(mlir::Operation *product) {
  auto most = product->getAttrOfType<mlir::IntegerAttr>(kMaxColumnsAttrName);
  return {product->hasAttr(kBatchInvariantAttrName), most ? most.getInt() : 0};
}

/// `given`, then open schedules for the columns that it leaves.
static Schedules coverColumns(GeometryCache &cache, Schedules given,
                              const ScheduleOptions &options) {
  SmallVector<int64_t> limits =
      options.leader
          ? map_to_vector(*options.leader, std::mem_fn(&Schedule::maxColumns))
          : getLimits(cache, options);
  for (int64_t limit : limits)
    if (given.empty() || (given.back().maxColumns != 0 &&
                          (limit == 0 || limit > given.back().maxColumns)))
      given.push_back({.maxColumns = limit});
  return given;
}

Schedules getDefaultRanges(const Product &product, const Target &target) {
  GeometryCache cache(product, target);
  return coverColumns(cache, {}, {});
}

int64_t getTypicalColumns(const Schedule &schedule, int64_t served) {
  return schedule.maxColumns != 0 ? schedule.maxColumns
                                  : std::max<int64_t>(served, 1) * kOpenRange;
}

/// `partial`, with the fields that it leaves open from `defaults`.
static Schedule fillFrom(Schedule partial, const Schedule &defaults) {
  for (const ScheduleField &field : getScheduleFields().drop_front())
    if (field.get(partial) == 0)
      field.set(partial, field.get(defaults));
  return partial;
}

/// What gives a product the blocks and the kernels of `leader`.
static Schedule getBlockFields(const Schedule &leader) {
  return {.packing = leader.packing,
          .overlap = leader.overlap,
          .warps = leader.warps,
          .copyWarps = leader.copyWarps,
          .blocksPerSm = leader.blocksPerSm,
          .splitDepth = leader.splitDepth == 1};
}

static Expected<Choice> complete(GeometryCache &cache, const Schedule &partial,
                                 int64_t columns,
                                 const ScheduleOptions &options) {
  const Product &product = cache.product;
  Schedule wanted;
  if (options.leader) {
    for (const Schedule &leader : *options.leader)
      if (leader.maxColumns == partial.maxColumns)
        wanted = getBlockFields(leader);
  } else if (columns <= product.getTokenColumns()) {
    wanted = options.preferred;
  }
  if (Schedule fitted = fillFrom(partial, wanted); fitted != partial)
    if (std::optional<Choice> choice = expectedToOptional(
            completeSchedule(cache, fitted, {product, columns, options.share})))
      return *choice;
  return completeSchedule(cache, partial, {product, columns, options.share});
}

/// Leaves to the next wider schedule each range from `first` on where that is
/// about as fast.
static void mergeRanges(GeometryCache &cache, Schedules &chosen, size_t first,
                        int64_t share) {
  for (size_t next = chosen.size() - 1; next > first; --next) {
    TypicalSizes sizes(cache.product, chosen[next - 1].maxColumns, share);
    auto estimate = [&](const Schedule &schedule) {
      return estimateCycles(cantFail(Geometry::get(cache, schedule)), sizes);
    };
    // The model compares the schedules of one engine best.
    if (chosen[next].engine == chosen[next - 1].engine &&
        estimate(chosen[next]) <= kLeastGain * estimate(chosen[next - 1]))
      chosen.erase(chosen.begin() + static_cast<ptrdiff_t>(next) - 1);
  }
}

mlir::FailureOr<Schedules> chooseSchedules(const Product &product,
                                           const Target &target,
                                           const Schedules &given,
                                           const ScheduleOptions &options) {
  mlir::Location loc = product.op.getLoc();
  if (options.batchInvariant && !given.empty() &&
      given.front().maxColumns != 0 &&
      given.front().maxColumns < kInvariantColumns)
    return mlir::emitError(loc)
           << "batch invariance needs one schedule for 1 to "
           << kInvariantColumns << " columns";
  if (options.batchInvariant && !given.empty() && !product.experts &&
      given.front().distribution == WorkDistribution::Waves)
    return mlir::emitError(loc)
           << "batch invariance needs distribution = runs for 1 to "
           << kInvariantColumns << " columns";
  GeometryCache cache(product, target);
  std::optional<int64_t> fixed = getScheduledColumns(product).getConstant();
  int64_t most =
      std::max<int64_t>(fixed.value_or(options.maxColumns), fixed.has_value());

  Schedules chosen;
  int64_t served = 0;
  for (Schedule partial : coverColumns(cache, given, options)) {
    int64_t limit = partial.maxColumns;
    int64_t typical = getTypicalColumns(partial, served);
    bool isLast = most != 0 && (limit == 0 || limit >= most);
    // Invariant bits must not depend on what else is known of the columns.
    bool isInvariant = options.batchInvariant && served == 0;
    if (isLast && !isInvariant)
      partial.maxColumns = typical = most;
    else if (product.experts && served == 0 && limit != 0)
      typical = std::min<int64_t>(limit, product.getTokenColumns());
    served = limit;
    if (fixed && !isLast)
      continue;
    Expected<Choice> choice = complete(cache, partial, typical, options);
    if (!choice)
      return mlir::emitError(loc)
             << "the schedule cannot run: " << toString(choice.takeError());
    chosen.push_back(choice->schedule);
    if (isLast)
      break;
  }
  if (options.mergesRanges && !options.leader)
    mergeRanges(cache, chosen, std::max<size_t>(given.size(), 1),
                options.share);
  return chosen;
}

/// The fields after a step in which it pays to choose all others again.
static constexpr StringLiteral kShapingFields[] = {
    "engine", "packing",   "overlap",      "warps",        "depth_lanes",
    "slice",  "tile_rows", "tile_columns", "segment_lanes"};

/// The values next to `value` that are worth trying for a field.
static SmallVector<int64_t> getSteps(const ScheduleField &field,
                                     int64_t value) {
  if (!field.keywords.empty())
    return to_vector(seq_inclusive<int64_t>(1, std::ssize(field.keywords)));
  SmallVector<int64_t> steps = {value / 2, 2 * value};
  if (field.name == "table_copies")
    steps = {1, 16, 32};
  else if (field.name == "segment_lanes")
    steps = {1, 2, 4};
  else if (value < 8 && field.name != "depth_lanes")
    steps.append({value - 1, value + 1});
  else if (field.name == "depth_lanes")
    steps.append({value / 4, 4 * value});
  else if (field.name == "warps")
    steps.push_back(value * 3 / 2);
  return steps;
}

Schedules getNeighbours(const Product &product, const Target &target,
                        const Schedule &base, int64_t columns) {
  GeometryCache cache(product, target);
  // A step in one field keeps all others, or lets the model choose again those
  // that depend on it most.
  Schedule retiled = base;
  retiled.tileRows = retiled.tileDepth = retiled.stages = retiled.lookahead =
      retiled.startLookahead = retiled.splitDepth = 0;
  Schedule free = {.maxColumns = base.maxColumns,
                   .engine = base.engine,
                   .copy = base.copy,
                   .copyWarps = base.copyWarps};

  TypicalSizes sizes(product, columns);
  std::multimap<double, Schedule> ranked;
  for (const ScheduleField &field : getScheduleFields().drop_front())
    for (int64_t value : getSteps(field, field.get(base)))
      for (Schedule partial : {base, retiled, free}) {
        if (value == 0 || value == field.get(base) ||
            (partial == free && !is_contained(kShapingFields, field.name)))
          continue;
        field.set(partial, value);
        std::optional<Choice> choice =
            expectedToOptional(completeSchedule(cache, partial, sizes));
        if (choice &&
            !is_contained(make_second_range(ranked), choice->schedule))
          ranked.emplace(choice->cycles, choice->schedule);
      }
  // The model errs, but not by this much.
  constexpr double kHopeless = 1.7;
  Schedules neighbours;
  for (const auto &[cycles, schedule] : ranked)
    if (cycles <= kHopeless * ranked.begin()->first)
      neighbours.push_back(schedule);
  return neighbours;
}

} // namespace bquant
