//===- Ops.cpp - The bquant_gpu dialect -----------------------------------===//

#include "bquant/GpuIR/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

#include "bquant/GpuIR/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "bquant/GpuIR/Ops.cpp.inc"

namespace bquant {

void BQuantGpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "bquant/GpuIR/Ops.cpp.inc"
      >();
}

unsigned getAddressSpace(Type memref) {
  return gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
             cast<MemRefType>(memref))
             ? kSharedSpace
             : kGlobalSpace;
}

LogicalResult AddressOp::verify() {
  unsigned space = getAddressSpace(getBuffer().getType());
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(getType());
  if (pointer &&
      (pointer.getAddressSpace() == space ||
       (space == kSharedSpace && pointer.getAddressSpace() == kClusterSpace)))
    return success();
  return emitOpError("points into address space ")
         << space << ", but its result is " << getType();
}

LogicalResult WaitPhaseOp::verify() {
  if (getAddressSpace(getBuffer().getType()) == kSharedSpace)
    return success();
  return emitOpError("needs a barrier in shared memory, but got ")
         << getBuffer().getType();
}

} // namespace bquant
