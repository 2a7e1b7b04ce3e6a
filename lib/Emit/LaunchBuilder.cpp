//===- LaunchBuilder.cpp - A kernel inside its launcher -------------------===//

#include "bquant/Emit/LaunchBuilder.h"

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Emit/KernelSymbols.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace bquant {

gpu::LaunchOp createLaunch(Operation *op, const Function &function,
                           const Launch &launch, int64_t residentBlocks) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  LauncherWriter writer(builder, op->getParentOfType<func::FuncOp>(), function);
  Value one = writer.write(Size(1)), blocks = writer.write(launch.blocks),
        threads = writer.write(Size(launch.threads)), shared;
  if (launch.sharedBytes != 0)
    shared = arith::ConstantIntOp::create(builder, loc, launch.sharedBytes, 32);
  auto created = gpu::LaunchOp::create(builder, loc, blocks, one, one, threads,
                                       one, one, shared);
  created.setFunction(launch.kernel);
  annotateLaunch(created, launch);
  if (residentBlocks != 1)
    created->setAttr(kResidentBlocksAttrName,
                     builder.getI64IntegerAttr(residentBlocks));
  builder.setInsertionPointToEnd(&created.getBody().front());
  gpu::TerminatorOp::create(builder, loc);
  return created;
}

/// Moves the body of `launch` to where `e` adds, with `block` for its own.
static void moveBody(Emitter &e, gpu::LaunchOp launch, Val block) {
  Value own = e.convert(block, e.builder.getIndexType()).get();
  launch.walk([&](gpu::BlockIdOp op) {
    op.replaceAllUsesWith(own);
    op.erase();
  });
  Block &body = launch.getBody().front();
  e.builder.getBlock()->getOperations().splice(
      e.builder.getInsertionPoint(), body.getOperations(), body.begin(),
      std::prev(body.end()));
}

void mergeLaunches(ArrayRef<gpu::LaunchOp> launches) {
  if (launches.size() < 2)
    return;
  gpu::LaunchOp last = launches.back();
  OpBuilder builder(last);
  Emitter e(builder, last.getLoc());
  Vals ends;
  int64_t sharedBytes = 0;
  for (gpu::LaunchOp launch : launches) {
    ends.push_back(e.wrap(launch.getGridSizeX()) +
                   (ends.empty() ? 0 : ends.back()));
    if (Value bytes = launch.getDynamicSharedMemorySize())
      sharedBytes =
          std::max(sharedBytes, getConstantIntValue(bytes).value_or(0));
  }
  auto merged = cast<gpu::LaunchOp>(last->cloneWithoutRegions());
  merged.getGridSizeXMutable().assign(ends.back().get());
  if (sharedBytes != 0)
    merged.getDynamicSharedMemorySizeMutable().assign(e.i32(sharedBytes).get());
  builder.insert(merged);
  merged->setLoc(launches.front()->getLoc());
  joinAnnotations(merged, llvm::to_vector_of<Operation *>(launches));

  Block &body = last.getBody().front();
  builder.createBlock(&merged.getBody(), {}, body.getArgumentTypes(),
                      SmallVector<Location>(body.getNumArguments(), e.loc));
  builder.setInsertionPoint(e.create<gpu::TerminatorOp>());
  Val block = getBlockIndex(e), first = e.i32(0);
  for (auto [launch, end] : llvm::zip(launches, ends)) {
    Val stop = e.toI32(end), hasBegun = block >= first;
    e.when(hasBegun & (block < stop),
           [&] { moveBody(e, launch, block - first); });
    first = stop;
  }
  for (gpu::LaunchOp launch : launches)
    launch.erase();
}

LaunchBuilder::LaunchBuilder(gpu::LaunchOp launch,
                             const LauncherReader &launcher)
    : launch(launch), outside(launch), inside(&launch.getBody().front().back()),
      writer(outside, launch->getParentOfType<func::FuncOp>(),
             launcher.function),
      emitter(inside, launch.getLoc()) {
  emitter.fusesMultiplyAdd = getRecordedTarget(launch).fusesMultiplyAdd();
}

Value LaunchBuilder::capture(const LaunchArgument &argument) {
  for (const auto &[other, value] : captured)
    if (other.isSameAs(argument))
      return value;
  return captured.emplace_back(argument, writer.write(argument)).second;
}

Val LaunchBuilder::getSize(const Size &size) {
  if (!size.getConstant())
    return emitter.wrap(capture({LaunchArgument::Kind::Integer, size}));
  OpBuilder::InsertionGuard guard(inside);
  inside.setInsertionPointToStart(&launch.getBody().front());
  return emitter.i64(size.getValue());
}

Ptr LaunchBuilder::getMemory(const MemoryRef &memory) {
  return {capture(memory)};
}

Ptr LaunchBuilder::getConstantData(ArrayRef<uint8_t> bytes) {
  DenseIntElementsAttr contents = getBytesAttr(inside, bytes);
  Value &data = constants[contents];
  if (!data) {
    OpBuilder top = OpBuilder::atBlockBegin(&launch.getBody().front());
    data = ConstantBytesOp::create(top, launch.getLoc(),
                                   getBytesType(top.getContext()), contents);
  }
  return {data};
}

Ptr getSharedMemory(Emitter &e) {
  Operation *parent = e.builder.getBlock()->getParentOp();
  while (!isa<gpu::LaunchOp>(parent))
    parent = parent->getParentOp();
  Block &entry = parent->getRegion(0).front();
  auto known = entry.getOps<gpu::DynamicSharedMemoryOp>();
  if (!known.empty()) {
    gpu::DynamicSharedMemoryOp first = *known.begin();
    // Whatever has been added since may come before it.
    if (first != &entry.front())
      first->moveBefore(&entry.front());
    return {first};
  }
  OpBuilder top = OpBuilder::atBlockBegin(&entry);
  return {gpu::DynamicSharedMemoryOp::create(
      top, parent->getLoc(), getSharedBytesType(top.getContext()))};
}

} // namespace bquant
