//===- Ops.cpp - The bquant_gpu dialect -----------------------------------===//

#include "bquant/Dialect/Gpu/IR/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

#include "bquant/Dialect/Gpu/IR/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "bquant/Dialect/Gpu/IR/Ops.cpp.inc"

namespace bquant {

void BQuantGpuDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "bquant/Dialect/Gpu/IR/Ops.cpp.inc"
      >();
}

unsigned getAddressSpace(Type memref) {
  return gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(
             cast<MemRefType>(memref))
             ? kSharedSpace
             : kGlobalSpace;
}

MemRefType getSharedBytesType(MLIRContext *context) {
  return MemRefType::get(
      ShapedType::kDynamic, IntegerType::get(context, 8), AffineMap(),
      gpu::AddressSpaceAttr::get(context, gpu::AddressSpace::Workgroup));
}

LogicalResult SyncThreadsOp::verify() {
  if (getThreads() % 32 != 0 || getThreads() > 1024)
    return emitOpError("waits for 1 to 32 whole warps, not for ")
           << getThreads() << " threads";
  return success();
}

LogicalResult CopyBulkOp::verify() {
  if (isShared(getSource().getType()))
    return emitOpError("copies from global memory, not from shared");
  return success();
}

LogicalResult MultiplyHalvesOp::verify() {
  ArrayRef<int64_t> left = getLeft().getType().getShape(),
                    right = getRight().getType().getShape();
  auto sums = cast<gpu::MMAMatrixType>(getType());
  if (left[1] != right[0] || sums.getShape() != ArrayRef{left[0], right[1]} ||
      !sums.getElementType().isF32() || sums.getOperand() != "COp")
    return emitOpError(
        "needs operands of MxK and KxN, and a \"COp\" of MxN f32");
  return success();
}

LogicalResult WgmmaOp::verify() {
  size_t sums = getSums().size();
  if (sums == 0 || sums > 128 || sums % 4 != 0)
    return emitOpError("takes 4 to 128 sums in steps of 4, but got ") << sums;
  return success();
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

template <typename Op>
static LogicalResult verifyFirstByte(Op op) {
  auto byte = static_cast<int64_t>(op.getFirstByte());
  bool usesTwo = isa<Float8E8M0FNUType>(op.getScaleType());
  if (byte == 0 || (usesTwo && byte == 2))
    return success();
  return op.emitOpError("takes ")
         << op.getScaleType() << " scales from byte "
         << (usesTwo ? "0 or 2" : "0") << ", but first_byte is " << byte;
}

LogicalResult ScaledMmaOp::verify() { return verifyFirstByte(*this); }

LogicalResult ScaledMmaAsyncOp::verify() {
  auto columns = static_cast<int64_t>(getColumns());
  if (columns < 8 || columns > 256 || columns % 8 != 0)
    return emitOpError("takes 8 to 256 columns in steps of 8, but got ")
           << columns;
  return verifyFirstByte(*this);
}

LogicalResult WaitPhaseOp::verify() {
  if (isShared(getBuffer().getType()))
    return success();
  return emitOpError("needs a barrier in shared memory, but got ")
         << getBuffer().getType();
}

} // namespace bquant
