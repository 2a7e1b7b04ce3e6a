//===- LowerMaps.cpp - From bquant.map to a GPU kernel --------------------===//

#include "ItemKernels.h"
#include "bquant/Conversion/MapToLoops/SharedRows.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/LaunchBuilder.h"
#include "bquant/Passes.h"
#include <numeric>

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_LOWERMAPSPASS
#include "bquant/Passes.h.inc"

static constexpr int64_t kFewestThreads = 128, kMostThreads = 512;

namespace {
/// A block takes some rows. Without shared ops, each item is a row.
class MapLowering {
public:
  MapLowering(MapOp map, const Placement &placement);

  int64_t getWantedThreads() const {
    return std::clamp<int64_t>(llvm::alignTo(rowThreads, kWarpSize),
                               kFewestThreads, kMostThreads);
  }
  gpu::LaunchOp lower(const Target &target, int64_t threads);

private:
  struct Output {
    ItemKernel kernel;
    Size rowItems;
  };

  int64_t chooseRun(Value written);
  bool isCopy();
  void writeRows(LaunchBuilder &kernel, int64_t threads, int64_t capacity);

  MapOp map;
  const Placement &placement;
  RowPlan plan;
  SmallVector<Output, 1> outputs;
  /// The threads that one row can keep busy.
  int64_t rowThreads = 1;
};
} // namespace

/// Short rows get a thread for each element, since they are about latency.
int64_t MapLowering::chooseRun(Value written) {
  if (plan.shared.empty())
    return getUsualRun(written);
  Size length =
      *divideVolume(getVolume(placement.shapes.get(written)), plan.rows);
  int64_t run = kLongestRun;
  while (run > 1 &&
         length.getConstant().value_or(INT64_MAX) < run * getWantedThreads())
    run /= 2;
  return std::gcd(run, placement.shapes.exposeBlocks(length).getKnownDivisor());
}

MapLowering::MapLowering(MapOp map, const Placement &placement)
    : map(map), placement(placement) {
  const Shapes &shapes = placement.shapes;
  SmallVector<Value> written = llvm::map_to_vector(
      getOutputs(map), [&](Value it) { return placement.getWritten(it); });
  plan = RowPlan::forMap(
      written, shapes, [&](Value value) { return placement.isStored(value); });
  plan.narrowShuffles(getRecordedTarget(map).subgroup);
  for (const SharedOp &shared : plan.shared)
    rowThreads = std::max(rowThreads, shared.getRowThreads());

  ArrayRef<GlobalArray> arrays = placement.getDestinations(map);
  for (auto [output, value] : llvm::zip(getOutputs(map), written)) {
    size_t planes = countBuffers(output.getType());
    ItemKernel kernel = getItemKernel(
        value, GlobalArrays(arrays.take_front(planes)), shapes,
        placement.storage,
        {.longestRun = chooseRun(value),
         .insertion = value == output ? nullptr : output.getDefiningOp()});
    arrays = arrays.drop_front(planes);
    outputs.push_back(
        {kernel, plan.shared.empty()
                     ? 1
                     : *divideVolume(getVolume(shapes.get(value)), plan.rows) /
                           kernel.length});
  }
  for (const Output &output : outputs)
    rowThreads = std::max(
        rowThreads, output.rowItems.getConstant().value_or(kMostThreads / 2));
}

bool MapLowering::isCopy() {
  auto source = placement.storage.dense.find(getOutputs(map).front());
  const GlobalArray &destination = placement.getDestinations(map).front();
  return outputs.size() == 1 && source != placement.storage.dense.end() &&
         source->second.memory.kind == MemoryRef::Kind::Buffer &&
         destination.memory.kind == MemoryRef::Kind::Buffer &&
         llvm::equal(source->second.strides, destination.strides,
                     std::mem_fn(&Size::isSameAs));
}

void MapLowering::writeRows(LaunchBuilder &kernel, int64_t threads,
                            int64_t capacity) {
  Emitter &e = kernel.getEmitter();
  Val thread = getThreadIndex(e), first = e.toI64(getBlockIndex(e)) * capacity;
  Val count = capacity == 1
                  ? e.i32(1)
                  : e.toI32(min(kernel.getSize(plan.rows) - first, capacity));
  SharedRows rows(kernel, plan, placement, /*offset=*/0, capacity);
  auto share = [&] {
    rows.compute({thread, threads, [&] { syncBlock(e); }}, count,
                 [&](Val row) { return first + row; });
  };
  rows.overlap(share, [&] {
    for (const Output &output : outputs) {
      Val each = kernel.getSize(output.rowItems), end = each * count;
      auto write = [&](Val item) {
        Val row = capacity == 1 ? e.i32(0) : e.toI32(item / each);
        output.kernel.body(
            kernel, first * each + item,
            [&](Evaluator &evaluator) { rows.bind(evaluator, row); });
      };
      if (end.getConstant() == threads)
        write(e.toI64(thread));
      else
        e.loop(thread, end, threads, write);
    }
  });
}

gpu::LaunchOp MapLowering::lower(const Target &target, int64_t threads) {
  constexpr int64_t kMostSharedBytes = 32 << 10;
  int64_t capacity = threads;
  Size rows = plan.rows;
  if (plan.shared.empty()) {
    rows = outputs.front().kernel.items;
    for (const Output &output : llvm::drop_begin(outputs))
      rows = max(rows, output.kernel.items);
  } else {
    capacity = std::max<int64_t>(
        std::min(threads / rowThreads, kMostSharedBytes / plan.getBytes()), 1);
  }
  Launch launch{.kernel = outputs.front().kernel.role.str(),
                .blocks = ceilDiv(rows, capacity),
                .threads = threads,
                .sharedBytes = capacity * plan.getBytes(),
                .waitsForPredecessor = target.hasDependentLaunch,
                .isCopy = isCopy() && getTeam(map).size() == 1};
  gpu::LaunchOp created = createLaunch(map, placement.function, launch);
  LaunchBuilder kernel(created, *placement.launcher);
  Emitter &e = kernel.getEmitter();
  if (target.hasDependentLaunch) {
    releaseSuccessor(e);
    waitForPredecessor(e);
  }
  if (!plan.shared.empty()) {
    writeRows(kernel, threads, capacity);
    return created;
  }
  Val first = e.toI64(getBlockIndex(e)) * threads;
  Val item = first + getThreadIndex(e);
  for (const Output &output : outputs)
    e.when(item < kernel.getSize(output.kernel.items),
           [&] { output.kernel.body(kernel, item, [](Evaluator &) {}); });
  return created;
}

static void lowerTeam(ArrayRef<Operation *> team, const Placement &placement,
                      const Target &target) {
  std::vector<MapLowering> maps;
  int64_t threads = 0;
  for (Operation *map : team)
    threads = std::max(
        threads,
        maps.emplace_back(cast<MapOp>(map), placement).getWantedThreads());
  threads = llvm::divideCeilSigned(threads, target.threadMultiple) *
            target.threadMultiple;
  mergeLaunches(llvm::map_to_vector(
      maps, [&](MapLowering &map) { return map.lower(target, threads); }));
}

namespace {
struct LowerMaps : impl::LowerMapsPassBase<LowerMaps> {
  void runOnOperation() override {
    auto maps = llvm::to_vector(getOperation().getOps<MapOp>());
    if (maps.empty())
      return markAllAnalysesPreserved();
    FailureOr<const Target *> target = findTarget(getOperation());
    FailureOr<Placement> placement = Placement::getInLauncher(getOperation());
    if (failed(target) || failed(placement))
      return signalPassFailure();
    for (MapOp map : maps)
      if (!map.getBeside())
        lowerTeam(getTeam(map), *placement, **target);
    for (MapOp map : maps)
      map.erase();
  }
};
} // namespace

} // namespace bquant
