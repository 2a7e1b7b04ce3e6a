//===- ScaledProducts.cpp - Block-scaled products to NVVM -----------------===//

#include "ScaledProducts.h"

#include "bquant/GpuIR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace bquant {

static NVVM::MMABlockScaleKind getKind(bool isE8M0) {
  return isE8M0 ? NVVM::MMABlockScaleKind::MXF4
                : NVVM::MMABlockScaleKind::MXF4NVF4;
}

static void lower(ScaledMmaOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto split = [&](Value fragment) {
    return SmallVector<Value>(
        vector::ToElementsOp::create(b, fragment).getResults());
  };
  auto selector = [&](uint64_t value) -> Value {
    return arith::ConstantIntOp::create(b, static_cast<int64_t>(value), 16);
  };
  bool isE8M0 = isa<Float8E8M0FNUType>(op.getScaleType());
  SmallVector<Value> rows = split(op.getA()), columns = split(op.getB()),
                     sums = split(op.getSums());
  Value byte = selector(op.getFirstByte()),
        rowThread = selector(op.getAThread()),
        columnThread = selector(op.getBThread());
  Value product = NVVM::MmaBlockScaleOp::create(
      b,
      LLVM::LLVMStructType::getLiteral(b.getContext(),
                                       SmallVector<Type>(4, b.getF32Type())),
      rows, columns, sums, op.getAScales(), byte, rowThread, op.getBScales(),
      byte, columnThread, ArrayRef<int64_t>{16, 8, 64},
      std::array{NVVM::MMATypes::e2m1, NVVM::MMATypes::e2m1},
      isE8M0 ? NVVM::ScaleVecSize::X2 : NVVM::ScaleVecSize::X4,
      isE8M0 ? NVVM::BlockScaleFormat::UE8M0 : NVVM::BlockScaleFormat::UE4M3,
      getKind(isE8M0));
  for (int64_t i : llvm::seq(std::ssize(sums)))
    sums[i] = LLVM::ExtractValueOp::create(b, product, i);
  op.replaceAllUsesWith(
      vector::FromElementsOp::create(b, op.getType(), sums).getResult());
  op.erase();
}

/// The manual's instruction descriptor for the kinds mxf4 and mxf4nvf4.
static int64_t getInstructionDescriptor(ScaledMmaAsyncOp op, bool isE8M0) {
  constexpr uint64_t kE2M1 = 1, kRows = 128;
  uint64_t byte = op.getFirstByte();
  return static_cast<int64_t>(
      byte << 4 | kE2M1 << 7 | kE2M1 << 10 | op.getColumns() / 8 << 17 |
      static_cast<uint64_t>(isE8M0) << 23 | kRows / 16 << 24 | byte << 29);
}

static void lower(ScaledMmaAsyncOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto point = [&](Value address) -> Value {
    return LLVM::IntToPtrOp::create(
        b, LLVM::LLVMPointerType::get(b.getContext(), kTensorSpace), address);
  };
  bool isE8M0 = isa<Float8E8M0FNUType>(op.getScaleType());
  Value sums = point(op.getSums()), rowScales = point(op.getAScales()),
        columnScales = point(op.getBScales());
  Value descriptor =
      arith::ConstantIntOp::create(b, getInstructionDescriptor(op, isE8M0), 32);
  NVVM::Tcgen05MMABlockScaleOp::create(
      b, getKind(isE8M0), NVVM::CTAGroupKind::CTA_1,
      isE8M0 ? NVVM::Tcgen05MMABlockScale::BLOCK32
             : NVVM::Tcgen05MMABlockScale::BLOCK16,
      NVVM::Tcgen05MMACollectorOp::DISCARD, sums, op.getA(), op.getB(),
      descriptor, op.getAccumulates(), rowScales, columnScales);
  op.erase();
}

void lowerScaledProducts(Operation *root) {
  root->walk([](ScaledMmaOp op) { lower(op); });
  root->walk([](ScaledMmaAsyncOp op) { lower(op); });
}

} // namespace bquant
