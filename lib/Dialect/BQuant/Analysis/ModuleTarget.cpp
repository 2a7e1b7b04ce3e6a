//===- ModuleTarget.cpp - The GPU that a module is for --------------------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

using namespace mlir;

namespace bquant {

static constexpr StringRef kDefaultTarget = "sm_90";

static ModuleOp getModule(Operation *op) {
  return isa<ModuleOp>(op) ? cast<ModuleOp>(op)
                           : op->getParentOfType<ModuleOp>();
}

bool hasKernels(ModuleOp module) {
  return llvm::any_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return isLauncher(function) ||
           llvm::any_of(function.getOps<ProductOp>(), [](ProductOp product) {
             return !product.getKernels().empty();
           });
  });
}

FailureOr<const Target *> findTarget(Operation *op, StringRef name) {
  ModuleOp module = getModule(op);
  Attribute attribute = module->getAttr(kTargetAttrName);
  auto recorded = dyn_cast_if_present<StringAttr>(attribute);
  if (attribute && !recorded)
    return emitError(module.getLoc())
           << kTargetAttrName << " must be a string, not " << attribute;
  if (name.empty())
    name = recorded ? recorded.getValue() : kDefaultTarget;
  llvm::Expected<const Target &> target = lookupTarget(name);
  if (!target)
    return emitError(module.getLoc(), toString(target.takeError()));
  if (recorded && recorded != target->name && hasKernels(module))
    return emitError(module.getLoc())
           << "the kernels were built for " << recorded << ", not for " << name;
  return &*target;
}

const Target &getRecordedTarget(Operation *op) {
  auto name = getModule(op)->getAttrOfType<StringAttr>(kTargetAttrName);
  llvm::Expected<const Target &> target =
      lookupTarget(name ? name.getValue() : kDefaultTarget);
  if (target)
    return *target;
  consumeError(target.takeError());
  return cantFail(lookupTarget(kDefaultTarget));
}

static bool isOutlined(func::FuncOp function) {
  return function.isExternal() ||
         (isLauncher(function) &&
          llvm::all_of(function.getOps(),
                       [](Operation &op) { return op.getNumRegions() == 0; }));
}

FailureOr<const Target *> findTargetOfKernels(ModuleOp module, bool isVulkan) {
  for (auto function : module.getOps<func::FuncOp>())
    if (!isOutlined(function))
      return function.emitOpError("must first go through bquant-build-kernels");
  FailureOr<const Target *> target = findTarget(module);
  if (succeeded(target) && isVulkan != ((*target)->vulkan != nullptr))
    return emitError(module.getLoc())
           << "the kernels were built for " << (*target)->name
           << ", and need convert-bquant-to-" << (isVulkan ? "nvvm" : "spirv");
  return target;
}

FailureOr<const Target *> recordTarget(ModuleOp module, StringRef name) {
  FailureOr<const Target *> target = findTarget(module, name);
  if (succeeded(target))
    module->setAttr(kTargetAttrName,
                    StringAttr::get(module.getContext(), (*target)->name));
  return target;
}

} // namespace bquant
