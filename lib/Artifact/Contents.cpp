//===- Contents.cpp - Compiles each function for each target --------------===//

#include "Contents.h"

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "bquant/Passes.h"
#include "bquant/Pipeline/CachedCompiler.h"
#include "bquant/Runtime/LaunchTable.h"
#include "bquant/Target/Target.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include <mutex>

using namespace mlir;

namespace bquant {

/// A copy without the choices that were made for one target. Null if its
/// kernels are built already.
static OwningOpRef<ModuleOp> makePortable(ModuleOp module) {
  if (hasKernels(module))
    return nullptr;
  OwningOpRef<ModuleOp> copy = module.clone();
  copy->walk([](Operation *op) {
    op->removeAttr(kScheduleAttrName);
    op->removeAttr(kTargetAttrName);
  });
  return copy;
}

static void sortByCapability(std::vector<Program> &programs) {
  llvm::sort(programs, [](const Program &lhs, const Program &rhs) {
    const VulkanTarget *vulkan = findVulkanTarget(lhs.target);
    return vulkan ? vulkan < findVulkanTarget(rhs.target)
                  : isMoreCapable(lhs.target, rhs.target);
  });
}

/// Adds what only the IR says about a function.
static void readSource(Entry &entry, func::FuncOp source) {
  llvm::SetVector<StringRef> tensors;
  if (auto served = source->getAttrOfType<ArrayAttr>(kServesAttrName))
    for (Attribute attribute : served)
      if (auto name = dyn_cast<StringAttr>(attribute))
        tensors.insert(name);
  for (const Buffer &buffer : entry.getFunction().buffers) {
    QuantizedTensorType type;
    if (!isLauncher(source))
      type = dyn_cast<QuantizedTensorType>(
          (buffer.isResult ? source.getResultTypes()
                           : source.getArgumentTypes())[buffer.operand]);
    entry.formats.push_back(type ? type.getFormat().name : "");
    // A matrix goes by the tensor of its first plane, unless that is an index.
    if (type && !buffer.tensor.empty() &&
        buffer.plane == (type.getFormat().findIndexPlane() == 0U ? 1 : 0))
      tensors.insert(buffer.tensor);
  }
  entry.tensors.assign(tensors.begin(), tensors.end());
}

FailureOr<Contents> compileContents(ModuleOp module,
                                    const CompileOptions &compile,
                                    const ArtifactOptions &options) {
  std::vector<std::string> names = compile.function.empty()
                                       ? getFunctionNames(module)
                                       : std::vector{compile.function};
  if (names.empty())
    return emitError(module.getLoc(), "there is no function to compile");
  llvm::SetVector<StringRef> targets(llvm::from_range, options.targets);
  if (targets.empty())
    targets.insert(
        getRecordedTarget(module).vulkan ? getRecordedTarget(module).name : "");
  bool isVulkan = findVulkanTarget(targets.front());
  if (llvm::any_of(targets, [&](StringRef it) {
        return isVulkan != !!findVulkanTarget(it);
      }))
    return emitError(
        module.getLoc(),
        "a library is for CUDA or for Vulkan, but the targets name both");
  size_t named = targets.size();
  OwningOpRef<ModuleOp> portable = makePortable(module);
  // Plain `vulkan` stands for every kind of device.
  if (portable && targets.contains(kVulkanTargets.back().name))
    targets.insert_range(
        llvm::map_range(kVulkanTargets, [](const VulkanTarget &it) {
          return StringRef(it.name);
        }));
  else if (portable)
    targets.insert(isVulkan ? StringRef(kVulkanTargets.back().name)
                            : StringRef(kPortableTarget));

  Contents contents{.shape = compile.shape,
                    .batchInvariant = compile.batchInvariant};
  contents.entries.assign(names.size(), {std::vector<Program>(targets.size())});
  size_t steps = names.size() * targets.size(), done = 0;
  std::mutex progressLock;
  CachedCompiler compiler(module.getContext());
  auto compileStep = [&](size_t step) {
    size_t function = step / targets.size(), target = step % targets.size();
    CompileOptions own = compile;
    own.function = names[function];
    own.target = targets[target];
    own.wantsCubin = own.target != kPortableTarget;
    FailureOr<Program> program = compiler.compile(
        !portable || (own.wantsCubin && target < named) ? module : *portable,
        own);
    if (failed(program))
      return failure();
    if (options.progress && names.size() > 1) {
      std::scoped_lock lock(progressLock);
      *options.progress << '[' << ++done << '/' << steps << "] ";
      llvm::printEscapedString(own.function, *options.progress);
      *options.progress << " for " << program->target << '\n';
    }
    contents.entries[function].programs[target] = std::move(*program);
    return success();
  };
  // Threads may share a context, but not load dialects into it.
  module.getContext()->loadAllAvailableDialects();
  if (failed(
          failableParallelForEachN(module.getContext(), 0, steps, compileStep)))
    return failure();

  for (auto [entry, name] : llvm::zip_equal(contents.entries, names)) {
    sortByCapability(entry.programs);
    readSource(entry, module.lookupSymbol<func::FuncOp>(name));
  }
  if (!compile.tuning.empty()) {
    if (llvm::none_of(contents.entries, [](const Entry &entry) {
          return llvm::any_of(entry.programs, std::mem_fn(&Program::isTuned));
        }))
      warnOfUnusedTuning(module.getContext(), compile.tuning);
    if (auto file = llvm::MemoryBuffer::getFile(compile.tuning))
      contents.tuning = (*file)->getBuffer();
  }
  llvm::raw_string_ostream source(contents.source);
  module.print(source);
  return contents;
}

} // namespace bquant
