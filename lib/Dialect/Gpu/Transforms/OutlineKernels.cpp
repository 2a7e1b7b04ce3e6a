//===- OutlineKernels.cpp - From gpu.launch to gpu.func -------------------===//
//
// Upstream's outlining would pass each captured value on its own. Here equal
// sizes share a parameter, and the launcher is left with nothing but sizes,
// requirements and launches.
//
//===----------------------------------------------------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "bquant/Emit/KernelSymbols.h"
#include "bquant/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "bquant/Passes.h.inc"

static constexpr StringLiteral kHoldsSuccessorAttrName =
    "bquant.holds_successor";

namespace {
/// Moves the body of one launch into a new kernel.
class KernelOutliner {
public:
  KernelOutliner(const LauncherReader &launcher, KernelSymbols &symbols,
                 Launch &launch)
      : launcher(launcher), symbols(symbols), launch(launch),
        builder(OpBuilder::atBlockEnd(&symbols.block)) {}

  LogicalResult run(gpu::LaunchOp op);

private:
  void createKernel(gpu::LaunchOp op);
  Value getParameter(const LaunchArgument &argument, Type type);
  /// What stands in the kernel for a value of the launcher; null if nothing
  /// can.
  Value capture(Value value);
  Value recompute(Operation *op);

  const LauncherReader &launcher;
  KernelSymbols &symbols;
  Launch &launch;
  OpBuilder builder;
  gpu::GPUFuncOp kernel;
  IRMapping captured;
};
} // namespace

void KernelOutliner::createKernel(gpu::LaunchOp op) {
  launch.kernel = symbols.getFreshName(op.getFunction().value_or("kernel"));
  kernel = gpu::GPUFuncOp::create(builder, op.getLoc(), launch.kernel,
                                  builder.getFunctionType({}, {}));
  kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                  builder.getUnitAttr());
  kernel.setKnownBlockSizeAttr(builder.getDenseI32ArrayAttr(
      {static_cast<int32_t>(launch.threads), 1, 1}));
  kernel->setAttr(kSharedBytesAttrName,
                  builder.getI64IntegerAttr(launch.sharedBytes));
  Attribute blocks = op->getAttr(kResidentBlocksAttrName);
  kernel->setAttr(kResidentBlocksAttrName,
                  blocks ? blocks : builder.getI64IntegerAttr(1));

  Block &entry = kernel.front(), &body = op.getBody().front();
  body.back().erase();
  entry.getOperations().splice(entry.end(), body.getOperations());
  builder.setInsertionPointToEnd(&entry);
  gpu::ReturnOp::create(builder, op.getLoc());
  builder.setInsertionPointToStart(&entry);
}

Value KernelOutliner::getParameter(const LaunchArgument &argument, Type type) {
  for (auto [other, parameter] :
       llvm::zip(launch.arguments, kernel.front().getArguments()))
    if (other.isSameAs(argument))
      return parameter;
  launch.arguments.push_back(argument);
  return kernel.front().addArgument(type, kernel.getLoc());
}

/// For what a canonicalizer has hoisted out of the launch.
Value KernelOutliner::recompute(Operation *op) {
  if (!op || !isPure(op) || op->getNumResults() != 1 || op->getNumRegions() ||
      !llvm::all_of(op->getOperands(), [&](Value it) { return capture(it); }))
    return {};
  return builder.clone(*op, captured)->getResult(0);
}

Value KernelOutliner::capture(Value value) {
  if (Value known = captured.lookupOrNull(value))
    return known;
  Type type = value.getType();
  std::optional<LaunchArgument> argument;
  bool isMemory = isa<MemRefType>(type);
  if (!getConstantIntValue(value) &&
      (type.isIndex() || type.isInteger(64) || isMemory))
    argument = launcher.readArgument(value);
  if (!argument)
    return recompute(value.getDefiningOp());
  Value inside = isMemory
                     ? getParameter(*argument, getBytesType(type.getContext()))
                     : getParameter(*argument, builder.getI64Type());
  if (type.isIndex())
    inside = arith::IndexCastOp::create(builder, value.getLoc(), type, inside);
  else if (inside.getType() != type)
    inside = memref::CastOp::create(builder, value.getLoc(), type, inside);
  captured.map(value, inside);
  return inside;
}

LogicalResult KernelOutliner::run(gpu::LaunchOp op) {
  createKernel(op);
  SmallVector<ConstantBytesOp> constants;
  Region &launcherBody = op->getParentOfType<func::FuncOp>().getBody();
  WalkResult result = kernel.walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (isa<tile::TileDialect>(inner->getDialect()))
      return WalkResult(inner->emitOpError("must be lowered before outlining"));
    if (auto constant = dyn_cast<ConstantBytesOp>(inner))
      constants.push_back(constant);
    for (OpOperand &operand : inner->getOpOperands()) {
      if (!launcherBody.isAncestor(operand.get().getParentRegion()))
        continue;
      Value inside = capture(operand.get());
      if (!inside)
        return WalkResult(refuseInLauncher(inner));
      operand.set(inside);
    }
    return WalkResult::advance();
  });
  for (ConstantBytesOp constant : constants) {
    builder.setInsertionPoint(constant);
    constant.replaceAllUsesWith(
        symbols.getConstant(builder, constant.getLoc(), constant.getValue()));
    constant.erase();
  }
  kernel.setFunctionType(
      builder.getFunctionType(kernel.front().getArgumentTypes(), {}));
  return failure(result.wasInterrupted());
}

/// The launches of a launcher, in the order that they run.
static FailureOr<SmallVector<gpu::LaunchOp>>
findLaunches(func::FuncOp function) {
  SmallVector<gpu::LaunchOp> launches;
  WalkResult result = function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto launch = dyn_cast<gpu::LaunchOp>(op)) {
      launches.push_back(launch);
      return WalkResult::skip();
    }
    auto product = dyn_cast<ProductOp>(op);
    bool isKernel =
        isa<tile::TileDialect>(op->getDialect()) && !op->getNumRegions();
    if (isKernel || isa<MapOp>(op) || (product && product.getKernels().empty()))
      return WalkResult(op->emitOpError("must be lowered before outlining"));
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  return launches;
}

/// Has the kernels that may be the last of a call let nothing start until their
/// results can be read.
static void holdSuccessor(const Function &function,
                          gpu::GPUModuleOp container) {
  auto isResult = [&](const LaunchArgument &argument) {
    return argument.kind == LaunchArgument::Kind::Buffer &&
           function.buffers[*argument.value.getConstant()].isResult;
  };
  for (const Launch &launch : llvm::reverse(function.launches)) {
    if (!launch.waitsForPredecessor ||
        llvm::none_of(launch.arguments, isResult))
      continue;
    auto kernel = container.lookupSymbol<gpu::GPUFuncOp>(launch.kernel);
    kernel.walk([](ReleaseSuccessorOp release) { release.erase(); });
    OpBuilder builder(kernel.front().getTerminator());
    FenceDeviceOp::create(builder, kernel.getLoc());
    if (launch.blocks.getConstant() > 0 && !launch.isCopy)
      return;
  }
}

static LogicalResult outline(func::FuncOp function, StringRef prefix,
                             SymbolTable &table) {
  FailureOr<LauncherReader> launcher = LauncherReader::open(function);
  FailureOr<SmallVector<gpu::LaunchOp>> launches = findLaunches(function);
  if (failed(launcher) || failed(launches))
    return failure();
  OpBuilder builder(function.getContext());
  auto container = gpu::GPUModuleOp::create(builder, function.getLoc(),
                                            (prefix + "__gpu").str());
  table.insert(container, function->getIterator());

  KernelSymbols symbols(*container.getBody(), prefix);
  SmallVector<Location> places;
  for (gpu::LaunchOp op : *launches) {
    std::optional<Launch> launch = launcher->readLaunch(op);
    if (!launch || !op.getBody().hasOneBlock())
      return refuseInLauncher(op);
    if (failed(KernelOutliner(*launcher, symbols, *launch).run(op)))
      return failure();
    launcher->function.launches.push_back(*launch);
    places.push_back(op.getLoc());
  }
  if (function->hasAttr(kHoldsSuccessorAttrName))
    holdSuccessor(launcher->function, container);
  builder.setInsertionPoint(function);
  writeLauncher(builder, function.getLoc(), launcher->function,
                container.getName(), places);
  function.erase();
  return success();
}

namespace {
struct OutlineKernels : impl::OutlineKernelsPassBase<OutlineKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (func::FuncOp function : getSourceFunctions(module)) {
      function.emitOpError("must first go through bquant-assign-buffers");
      return signalPassFailure();
    }
    SmallVector<func::FuncOp> launchers = llvm::filter_to_vector(
        module.getOps<func::FuncOp>(), [](func::FuncOp function) {
          return isLauncher(function) &&
                 function.getOps<gpu::LaunchFuncOp>().empty();
        });
    if (failed(recordTarget(module)))
      return signalPassFailure();
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    UnitAttr::get(&getContext()));
    SymbolTable table(module);
    for (auto [function, prefix] :
         llvm::zip(launchers, getSymbolPrefixes(launchers)))
      if (failed(outline(function, prefix, table)))
        return signalPassFailure();
  }
};
} // namespace

} // namespace bquant
