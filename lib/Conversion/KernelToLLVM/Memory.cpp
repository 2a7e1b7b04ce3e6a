//===- Memory.cpp - From memrefs of bytes to bare pointers ----------------===//

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace bquant {

static constexpr StringLiteral kSharedMemoryName = "shared_memory";
/// What the swizzles of the tensor cores' operands need.
static constexpr uint64_t kSharedAlignment = 1024;
static constexpr uint64_t kConstantAlignment = 16;

namespace {

/// Takes precedence over upstream's patterns, which expect descriptors.
template <typename Op>
class MemoryPattern : public OpConversionPattern<Op> {
public:
  using Adaptor = typename Op::Adaptor;
  using Rewrite = LogicalResult (*)(Op, Adaptor, const TypeConverter &,
                                    ConversionPatternRewriter &);

  MemoryPattern(const TypeConverter &converter, MLIRContext *context,
                Rewrite function)
      : OpConversionPattern<Op>(converter, context, /*benefit=*/2),
        function(function) {}

  LogicalResult
  matchAndRewrite(Op op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    return function(op, adaptor, *this->getTypeConverter(), rewriter);
  }

private:
  Rewrite function;
};

} // namespace

// A constant part of `index` comes last, where the instruction can hold it.
Value addOffset(OpBuilder &builder, Location loc, Value pointer, Value index) {
  auto add = [&](Value base, Value bytes) -> Value {
    return LLVM::GEPOp::create(builder, loc, base.getType(),
                               builder.getI8Type(), base, bytes);
  };
  auto sum = index.getDefiningOp<LLVM::AddOp>();
  if (sum && matchPattern(sum.getRhs(), m_Constant()))
    return add(add(pointer, sum.getLhs()), sum.getRhs());
  return add(pointer, index);
}

/// NVPTX handles vectors of bytes one byte at a time, so memory is read in
/// words. LLVM folds the casts to bytes and back.
static Type getAccessType(VectorType bytes) {
  int64_t count = bytes.getNumElements();
  if (count == 1 || count == 2 || count == 4)
    return IntegerType::get(bytes.getContext(), 8 * count);
  if (count % 4 != 0)
    return bytes;
  return VectorType::get(count / 4, IntegerType::get(bytes.getContext(), 32));
}

static bool isBytes(VectorType type) {
  return type.getRank() == 1 && type.getElementType().isInteger(8);
}

static LogicalResult lowerLoad(vector::LoadOp op, vector::LoadOp::Adaptor in,
                               const TypeConverter &,
                               ConversionPatternRewriter &rewriter) {
  if (!isBytes(op.getVectorType()))
    return rewriter.notifyMatchFailure(op, "not a vector of bytes");
  Value address =
      addOffset(rewriter, op.getLoc(), in.getBase(), in.getIndices().front());
  Value words = LLVM::LoadOp::create(rewriter, op.getLoc(),
                                     getAccessType(op.getVectorType()), address,
                                     op.getAlignment().value_or(1));
  rewriter.replaceOpWithNewOp<LLVM::BitcastOp>(op, op.getType(), words);
  return success();
}

static LogicalResult lowerStore(vector::StoreOp op, vector::StoreOp::Adaptor in,
                                const TypeConverter &,
                                ConversionPatternRewriter &rewriter) {
  if (!isBytes(op.getVectorType()))
    return rewriter.notifyMatchFailure(op, "not a vector of bytes");
  Value address =
      addOffset(rewriter, op.getLoc(), in.getBase(), in.getIndices().front());
  Value words = LLVM::BitcastOp::create(rewriter, op.getLoc(),
                                        getAccessType(op.getVectorType()),
                                        in.getValueToStore());
  rewriter.replaceOpWithNewOp<LLVM::StoreOp>(op, words, address,
                                             op.getAlignment().value_or(1));
  return success();
}

static LogicalResult lowerAddress(AddressOp op, AddressOp::Adaptor in,
                                  const TypeConverter &,
                                  ConversionPatternRewriter &rewriter) {
  Location loc = op.getLoc();
  Value address = addOffset(rewriter, loc, in.getBuffer(), in.getIndex());
  // A block's shared address is also one in its cluster's window. A cast of
  // address spaces would go through a generic address.
  if (address.getType() != op.getType())
    address = LLVM::IntToPtrOp::create(
        rewriter, loc, op.getType(),
        LLVM::PtrToIntOp::create(rewriter, loc, rewriter.getI32Type(), address)
            .getResult());
  rewriter.replaceOp(op, address);
  return success();
}

static LogicalResult lowerCast(memref::CastOp op, memref::CastOp::Adaptor in,
                               const TypeConverter &,
                               ConversionPatternRewriter &rewriter) {
  rewriter.replaceOp(op, in.getSource());
  return success();
}

static LogicalResult lowerGlobal(memref::GlobalOp op, memref::GlobalOp::Adaptor,
                                 const TypeConverter &converter,
                                 ConversionPatternRewriter &rewriter) {
  auto pointer = converter.convertType<LLVM::LLVMPointerType>(op.getType());
  if (!pointer || !op.getConstantInitValue())
    return rewriter.notifyMatchFailure(op, "not a constant array of bytes");
  rewriter.replaceOpWithNewOp<LLVM::GlobalOp>(
      op,
      LLVM::LLVMArrayType::get(rewriter.getI8Type(),
                               op.getType().getNumElements()),
      /*isConstant=*/true, LLVM::Linkage::Internal, op.getSymName(),
      op.getConstantInitValue(), op.getAlignment().value_or(kConstantAlignment),
      pointer.getAddressSpace());
  return success();
}

static LogicalResult lowerGetGlobal(memref::GetGlobalOp op,
                                    memref::GetGlobalOp::Adaptor,
                                    const TypeConverter &converter,
                                    ConversionPatternRewriter &rewriter) {
  Type pointer = converter.convertType(op.getType());
  if (!pointer)
    return rewriter.notifyMatchFailure(op, "not an array of bytes");
  rewriter.replaceOpWithNewOp<LLVM::AddressOfOp>(op, pointer, op.getName());
  return success();
}

static LogicalResult lowerSharedMemory(gpu::DynamicSharedMemoryOp op,
                                       gpu::DynamicSharedMemoryOp::Adaptor,
                                       const TypeConverter &,
                                       ConversionPatternRewriter &rewriter) {
  auto module = op->getParentOfType<gpu::GPUModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(kSharedMemoryName);
  if (!global) {
    OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPointToStart(module.getBody());
    global = LLVM::GlobalOp::create(
        rewriter, op.getLoc(),
        LLVM::LLVMArrayType::get(rewriter.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, kSharedMemoryName,
        Attribute(), kSharedAlignment, kSharedSpace);
  }
  rewriter.replaceOpWithNewOp<LLVM::AddressOfOp>(op, global);
  return success();
}

void populateMemoryPatterns(LLVMTypeConverter &converter,
                            RewritePatternSet &patterns, Machine machine) {
  converter.addConversion([machine](MemRefType type) -> Type {
    if (type.getRank() != 1 || !type.getElementType().isInteger(8) ||
        !type.getLayout().isIdentity())
      return {};
    return LLVM::LLVMPointerType::get(
        type.getContext(), machine == Machine::Gpu ? getAddressSpace(type) : 0);
  });
  auto add = [&]<typename Op, typename... Rest>(
                 LogicalResult (*function)(Op, Rest...)) {
    patterns.add<MemoryPattern<Op>>(converter, patterns.getContext(), function);
  };
  add(lowerLoad);
  add(lowerStore);
  add(lowerAddress);
  add(lowerCast);
  add(lowerGlobal);
  add(lowerGetGlobal);
  add(lowerSharedMemory);
}

} // namespace bquant
