//===- ModuleTarget.cpp - The GPU that a module is for --------------------===//

#include "bquant/Dialect/BQuant/Analysis/ModuleTarget.h"

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

using namespace mlir;

namespace bquant {

bool hasKernels(ModuleOp module) {
  return llvm::any_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return isLauncher(function) ||
           llvm::any_of(function.getOps<ProductOp>(), [](ProductOp product) {
             return !product.getKernels().empty();
           });
  });
}

FailureOr<const Target *> findTarget(Operation *op, StringRef name) {
  auto module =
      isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  Attribute attribute = module->getAttr(kTargetAttrName);
  auto recorded = dyn_cast_if_present<StringAttr>(attribute);
  if (attribute && !recorded)
    return emitError(module.getLoc())
           << kTargetAttrName << " must be a string, not " << attribute;
  if (name.empty())
    name = recorded ? recorded.getValue() : "sm_90";
  llvm::Expected<const Target &> target = lookupTarget(name);
  if (!target)
    return emitError(module.getLoc(), toString(target.takeError()));
  if (recorded && recorded != target->name && hasKernels(module))
    return emitError(module.getLoc())
           << "the kernels were built for " << recorded << ", not for " << name;
  return &*target;
}

FailureOr<const Target *> recordTarget(ModuleOp module, StringRef name) {
  FailureOr<const Target *> target = findTarget(module, name);
  if (succeeded(target))
    module->setAttr(kTargetAttrName,
                    StringAttr::get(module.getContext(), (*target)->name));
  return target;
}

} // namespace bquant
