//===- Builders.cpp - From functions in linalg to kernels -----------------===//

#include "bquant/Kernels/Builders.h"

#include "KernelBody.h"
#include "Partition.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Kernels/Launcher.h"
#include "bquant/Target/Lowering.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace bquant {

SmallVector<func::FuncOp> getSourceFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return !function.isExternal() && !isLauncher(function);
      });
}

/// For each function an identifier of its own that is legal in PTX, and that
/// has no "__" for `KernelSymbols` to be confused by.
static std::vector<std::string> getPrefixes(ArrayRef<func::FuncOp> functions) {
  std::vector<std::string> prefixes;
  llvm::StringSet<> taken;
  for (func::FuncOp function : functions) {
    std::string letters = function.getName().str();
    std::ranges::replace_if(letters, std::not_fn(llvm::isAlnum), '_');
    SmallVector<StringRef> words;
    StringRef(letters).split(words, '_', -1, /*KeepEmpty=*/false);
    if (words.empty() || llvm::isDigit(words.front().front()))
      words.insert(words.begin(), "f");
    std::string base = llvm::join(words, "_"), prefix = base;
    for (unsigned suffix = 1; !taken.insert(prefix).second; ++suffix)
      prefix = base + "_" + std::to_string(suffix);
    prefixes.push_back(prefix);
  }
  return prefixes;
}

namespace {

class IgnoredKernels : public KernelList {
  void addItems(const ItemKernel &, std::optional<unsigned>) override {}
};

class GpuKernelList : public KernelList, public LaunchSequence {
public:
  GpuKernelList(gpu::GPUModuleOp module, StringRef prefix, const Target &target)
      : symbols(*module.getBody(), prefix, module.getLoc()), target(target) {}

  MemoryRef allocate(const Size &bytes) override { return reserve(bytes); }

  void require(const Size &condition, const Twine &message) override {
    if (condition.getConstant().value_or(0) == 0)
      function.requirements.push_back({condition, message.str()});
  }

  void addKernel(const KernelConfig &config,
                 function_ref<void(KernelBuilder &)> emitBody) override {
    std::string name = symbols.getFreshName(config.role);
    OpBuilder builder = OpBuilder::atBlockEnd(&symbols.block);
    auto kernel = gpu::GPUFuncOp::create(builder, symbols.loc, name,
                                         builder.getFunctionType({}, {}));
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
    kernel.setKnownBlockSizeAttr(builder.getDenseI32ArrayAttr(
        {static_cast<int32_t>(config.threads), 1, 1}));
    kernel->setAttr(kSharedBytesAttrName,
                    builder.getI64IntegerAttr(config.sharedBytes));
    kernel->setAttr(kResidentBlocksAttrName,
                    builder.getI64IntegerAttr(config.residentBlocks));

    Block &entry = kernel.front();
    KernelBody body(entry, symbols);
    emitBody(body);
    builder.setInsertionPointToEnd(&entry);
    gpu::ReturnOp::create(builder, symbols.loc);
    kernel.setFunctionType(
        builder.getFunctionType(entry.getArgumentTypes(), {}));
    function.launches.push_back({name, config.blocks, config.threads,
                                 config.sharedBytes, config.waitsForPredecessor,
                                 body.getArguments(), config.schedule});
  }

  void addItems(const ItemKernel &kernel, std::optional<unsigned>) override {
    constexpr int64_t kThreads = 128;
    KernelConfig config{.role = kernel.role.str(),
                        .blocks = ceilDiv(kernel.items, kThreads),
                        .threads = kThreads,
                        .waitsForPredecessor = target.hasDependentLaunch};
    addKernel(config, [&](KernelBuilder &body) {
      Emitter &e = body.getEmitter();
      if (target.hasDependentLaunch) {
        releaseSuccessor(e);
        waitForPredecessor(e);
      }
      Val first = e.toI64(getBlockIndex(e)) * kThreads;
      Val item = first + getThreadIndex(e);
      e.when(item < body.getSize(kernel.items),
             [&] { kernel.body(body, item); });
    });
  }

private:
  KernelSymbols symbols;
  const Target &target;
};

class HostKernelList : public KernelList {
public:
  HostKernelList(HostKernels &all, StringRef prefix, Location loc)
      : all(all), symbols(*all.module->getBody(), prefix, loc) {}

  void addItems(const ItemKernel &kernel,
                std::optional<unsigned> result) override {
    std::string name = symbols.getFreshName(kernel.role);
    OpBuilder builder = OpBuilder::atBlockEnd(&symbols.block);
    Type i64 = builder.getI64Type();
    auto op = func::FuncOp::create(builder, symbols.loc, name,
                                   builder.getFunctionType({i64, i64}, {}));
    Block &entry = *op.addEntryBlock();
    KernelBody body(entry, symbols);
    Emitter &e = body.getEmitter();
    e.loop(e.wrap(entry.getArgument(0)), e.wrap(entry.getArgument(1)), 1,
           [&](Val item) { kernel.body(body, item); });
    func::ReturnOp::create(e.builder, symbols.loc);

    // The bounds come last, after the parameters that the body has added.
    for (unsigned bound : {0, 1})
      entry.getArgument(bound).replaceAllUsesWith(
          entry.addArgument(i64, symbols.loc));
    entry.eraseArguments(0, 2);
    op.setFunctionType(builder.getFunctionType(entry.getArgumentTypes(), {}));
    function.launches.push_back({.kernel = name,
                                 .blocks = kernel.items,
                                 .arguments = body.getArguments()});
    if (result)
      all.results.emplace_back(name, *result);
  }

private:
  HostKernels &all;
  KernelSymbols symbols;
};

} // namespace

LogicalResult
forEachProduct(func::FuncOp function,
               function_ref<LogicalResult(const Product &)> visit) {
  IgnoredKernels kernels;
  return partition(function, {visit}, kernels);
}

LogicalResult buildGpuKernels(ModuleOp module, const Target &target,
                              ProductEmitter emitProduct) {
  SmallVector<func::FuncOp> sources = getSourceFunctions(module);
  std::vector<std::string> prefixes = getPrefixes(sources);
  OpBuilder builder(module.getContext());
  SymbolTable table(module);
  SmallVector<gpu::GPUModuleOp> containers;
  for (auto [source, prefix] : llvm::zip(sources, prefixes)) {
    containers.push_back(
        gpu::GPUModuleOp::create(builder, source.getLoc(), prefix + "__gpu"));
    table.insert(containers.back(), source->getIterator());
  }

  std::vector<Function> functions(sources.size());
  auto build = [&](size_t i) {
    GpuKernelList kernels(containers[i], prefixes[i], target);
    auto addProduct = [&](const Product &product) {
      return emitProduct(product, kernels);
    };
    LogicalResult result = partition(sources[i], {addProduct}, kernels);
    functions[i] = kernels.function;
    return result;
  };
  if (failed(failableParallelForEachN(module.getContext(), 0, sources.size(),
                                      build)))
    return failure();

  module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                  builder.getUnitAttr());
  for (auto [source, container, function] :
       llvm::zip(sources, containers, functions)) {
    builder.setInsertionPoint(source);
    writeLauncher(builder, source.getLoc(), function, container.getName());
    source.erase();
  }
  return success();
}

FailureOr<HostKernels> buildHostKernels(ModuleOp module, HostMode mode) {
  SmallVector<func::FuncOp> sources = getSourceFunctions(module);
  std::vector<std::string> prefixes = getPrefixes(sources);
  HostKernels all{ModuleOp::create(module.getLoc())};
  for (auto [source, prefix] : llvm::zip(sources, prefixes)) {
    HostKernelList kernels(all, prefix, source.getLoc());
    if (failed(partition(source, {.mode = mode}, kernels)))
      return failure();
    all.functions.push_back(kernels.function);
  }
  return all;
}

} // namespace bquant
