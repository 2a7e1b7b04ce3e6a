//===- Compiler.cpp - From IR to a program --------------------------------===//

#include "bquant/Pipeline/Compiler.h"

#include "Migration.h"
#include "Stages.h"
#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"
#include "bquant/Conversion/GpuToSPIRV/GpuToSPIRV.h"
#include "bquant/Conversion/MapToLoops/HostKernels.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Target/Host/Host.h"
#include "bquant/Target/NVPTX/Ptx.h"
#include "mlir/IR/Threading.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

FailureOr<const Target *> resolveTarget(ModuleOp module,
                                        const CompileOptions &options) {
  return findTarget(module, options.target);
}

/// Drops the other functions, and the kernels that only they launch.
static LogicalResult keepFunction(ModuleOp module, StringRef name) {
  auto kept = module.lookupSymbol<func::FuncOp>(name);
  if (!kept || kept.isExternal()) {
    std::vector<std::string> names = getFunctionNames(module);
    return emitError(module.getLoc())
           << "there is no function '" << name << "'; the file has "
           << (names.empty() ? "none" : llvm::join(names, ", "));
  }
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (&op != kept && isa<SymbolOpInterface>(op) &&
        SymbolTable::symbolKnownUseEmpty(SymbolTable::getSymbolName(&op), kept))
      op.erase();
  return success();
}

OwningOpRef<ModuleOp> isolateFunction(ModuleOp module, StringRef name) {
  OwningOpRef<ModuleOp> copy = module.clone();
  if (!name.empty() && failed(keepFunction(*copy, name)))
    return nullptr;
  return copy;
}

OwningOpRef<ModuleOp> lowerToLinalg(ModuleOp module,
                                    const CompileOptions &options) {
  OwningOpRef<ModuleOp> copy = isolateFunction(module, options.function);
  if (!copy)
    return nullptr;
  PassManager passes(module.getContext());
  passes.addNestedPass<func::FuncOp>(createInlineDispatchesPass());
  passes.addPass(createSpecializeShapesPass(
      {llvm::to_vector_of<std::string>(options.shape)}));
  addConvertToLinalg(passes);
  if (failed(passes.run(*copy)))
    return nullptr;
  return copy;
}

OwningOpRef<ModuleOp> formDispatches(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = module.clone();
  PassManager passes(module.getContext());
  passes.addNestedPass<func::FuncOp>(createFormDispatchesPass());
  if (failed(passes.run(*copy)))
    return nullptr;
  return copy;
}

/// The PTX of all `gpu.module`s, whose symbols differ, under one header.
static FailureOr<std::string> emitAllPtx(ModuleOp module,
                                         const Target &target) {
  SmallVector<Operation *> containers;
  for (Operation &op : *module.getBody())
    if (op.getName().getStringRef() == "gpu.module")
      containers.push_back(&op);
  std::vector<FailureOr<std::string>> texts(containers.size());
  auto emit = [&](size_t i) -> LogicalResult {
    return texts[i] = emitPtx(containers[i], target);
  };
  if (failed(
          failableParallelForEachN(module.getContext(), 0, texts.size(), emit)))
    return failure();
  std::string all;
  for (const FailureOr<std::string> &text : texts)
    all += all.empty() ? StringRef(*text)
                       : StringRef(*text).split(".address_size 64").second;
  return all;
}

static LogicalResult checkHasFunctions(ModuleOp module,
                                       const Program &program) {
  if (program.functions.empty())
    return emitError(module.getLoc(), "there is no function to compile");
  return success();
}

FailureOr<Program> compileForGpu(ModuleOp module,
                                 const CompileOptions &options) {
  FailureOr<const Target *> target = resolveTarget(module, options);
  if (failed(target))
    return failure();
  OwningOpRef<ModuleOp> copy = isolateFunction(module, options.function);
  PassManager passes(module.getContext());
  Program program{(*target)->name.str()};
  addAllStages(passes, options.shape,
               {program.target, options.batchInvariant, options.tuning},
               &program.isTuned);
  // Kernels are long, so they are verified once, and not after each pass.
  passes.enableVerifier(false);
  if (!copy || (options.instrument && failed(options.instrument(passes))) ||
      failed(passes.run(*copy)) || failed(verify(*copy)))
    return failure();

  for (auto launcher : copy->getOps<func::FuncOp>()) {
    if (!isLauncher(launcher))
      continue;
    FailureOr<Function> function = readLauncher(launcher);
    if (failed(function))
      return failure();
    migrateKernels(*copy, *function);
    program.functions.push_back(std::move(*function));
  }
  if (failed(checkHasFunctions(module, program)))
    return failure();
  if ((*target)->vulkan) {
    if (failed(emitSpirv(*copy, program)))
      return failure();
    return program;
  }
  FailureOr<std::string> ptx = emitAllPtx(*copy, **target);
  if (failed(ptx))
    return failure();
  program.ptx = std::move(*ptx);
  if (options.wantsCubin) {
    llvm::Expected<Cubin> cubin = assemble(program.ptx, **target);
    if (!cubin)
      return emitError(module.getLoc(), toString(cubin.takeError()));
    program.cubin = std::move(cubin->bytes);
  }
  return program;
}

FailureOr<HostProgram>
compileForHost(ModuleOp module, const CompileOptions &options, HostMode mode) {
  OwningOpRef<ModuleOp> copy = lowerToLinalg(module, options);
  if (!copy)
    return failure();
  for (auto function : copy->getOps<func::FuncOp>())
    if (isLauncher(function))
      return emitError(function.getLoc(),
                       "the host needs the function as it is before "
                       "bquant-build-kernels");
  DialectRegistry registry;
  registerKernelDialects(registry);
  module.getContext()->appendDialectRegistry(registry);
  for (StringRef dialect : registry.getDialectNames())
    module.getContext()->getOrLoadDialect(dialect);

  FailureOr<HostKernels> kernels = buildHostKernels(*copy, mode);
  if (failed(kernels))
    return failure();
  HostProgram host{{"host", std::move(kernels->functions)}};
  FailureOr<HostCode> code = compileHostKernels(*kernels->module);
  if (failed(code) || failed(checkHasFunctions(module, host.program)))
    return failure();
  host.kernels = std::move(code->kernels);
  host.code = std::move(code->owner);
  for (const auto &[kernel, buffer] : kernels->results)
    host.items[kernel] = {buffer};
  return host;
}

} // namespace bquant
