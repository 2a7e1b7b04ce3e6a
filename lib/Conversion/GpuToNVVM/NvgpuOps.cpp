//===- NvgpuOps.cpp - The nvgpu ops that upstream cannot lower ------------===//
//
// Its patterns expect memrefs to be descriptors, and it has none for bf16.
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace bquant {

/// nvgpu holds a fragment as a matrix with one row for each register, or pair
/// of sums.
static Value stackRows(ImplicitLocOpBuilder &b, Type matrix, ValueRange rows) {
  Value stacked = LLVM::PoisonOp::create(b, matrix);
  Type row = cast<LLVM::LLVMArrayType>(matrix).getElementType();
  for (auto [index, bits] : llvm::enumerate(rows))
    stacked = LLVM::InsertValueOp::create(
        b, stacked, b.createOrFold<LLVM::BitcastOp>(row, bits),
        static_cast<int64_t>(index));
  return stacked;
}

static SmallVector<Value> getRows(ImplicitLocOpBuilder &b, Value matrix) {
  SmallVector<Value> rows;
  for (int64_t index : llvm::seq<int64_t>(
           cast<LLVM::LLVMArrayType>(matrix.getType()).getNumElements()))
    rows.push_back(b.createOrFold<LLVM::ExtractValueOp>(matrix, index));
  return rows;
}

namespace {
struct LoadMatrices : OpConversionPattern<nvgpu::LdMatrixOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(nvgpu::LdMatrixOp op, OpAdaptor in,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    uint32_t count = op.getNumTiles();
    Value words = NVVM::LdMatrixOp::create(
        b, count == 1 ? b.getI32Type() : getStructOf(count, b.getI32Type()),
        addOffset(b, op.getLoc(), in.getSrcMemref(), in.getIndices().front()),
        count, op.getTranspose() ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        b.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
        NVVM::LdStMatrixEltType::B16);
    rewriter.replaceOp(
        op, stackRows(b, getTypeConverter()->convertType(op.getType()),
                      count == 1 ? SmallVector{words} : getMembers(b, words)));
    return success();
  }
};

struct CopyAsync : OpConversionPattern<nvgpu::DeviceAsyncCopyOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(nvgpu::DeviceAsyncCopyOp op, OpAdaptor in,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Value to =
        addOffset(b, op.getLoc(), in.getDst(), in.getDstIndices().front());
    Value from =
        addOffset(b, op.getLoc(), in.getSrc(), in.getSrcIndices().front());
    Value valid = in.getSrcElements();
    if (valid)
      valid = LLVM::TruncOp::create(b, b.getI32Type(), valid);
    NVVM::CpAsyncOp::create(
        b, to, from, static_cast<uint32_t>(op.getDstElements().getZExtValue()),
        op.getBypassL1() ? NVVM::LoadCacheModifierKind::CG
                         : NVVM::LoadCacheModifierKind::CA,
        valid);
    // Only the order of the ops matters, not their tokens.
    rewriter.replaceOpWithNewOp<LLVM::PoisonOp>(op, b.getI32Type());
    return success();
  }
};

struct MultiplyBf16 : OpConversionPattern<nvgpu::MmaSyncOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(nvgpu::MmaSyncOp op, OpAdaptor in,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getMatrixA().getType().getElementType().isBF16() ||
        !op.getMatrixC().getType().getElementType().isF32())
      return failure();
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    auto getWords = [&](Value matrix) {
      return llvm::map_to_vector(getRows(b, matrix), [&](Value row) {
        return b.createOrFold<LLVM::BitcastOp>(b.getI32Type(), row);
      });
    };
    std::array<Value, 2> places = {
        LLVM::ConstantOp::create(b, b.getI64IntegerAttr(0)),
        LLVM::ConstantOp::create(b, b.getI64IntegerAttr(1))};
    SmallVector<Value> rows = getWords(in.getMatrixA()),
                       columns = getWords(in.getMatrixB()), sums;
    SmallVector<Value> pairs = getRows(b, in.getMatrixC());
    for (Value pair : pairs)
      for (Value place : places)
        sums.push_back(LLVM::ExtractElementOp::create(b, pair, place));

    auto [m, n, k] = op.getMmaShapeAsArray();
    auto type = b.getAttr<NVVM::MMATypesAttr>(NVVM::MMATypes::bf16);
    sums = getMembers(
        b, NVVM::MmaOp::create(b, getStructOf(sums.size(), b.getF32Type()),
                               b.getAttr<NVVM::MMAShapeAttr>(m, n, k),
                               NVVM::MMAB1OpAttr(), NVVM::MMAIntOverflowAttr(),
                               NVVM::MMALayout::row, NVVM::MMALayout::col, type,
                               type, rows, columns, sums));
    for (auto [index, sum] : llvm::enumerate(sums))
      pairs[index / 2] = LLVM::InsertElementOp::create(b, pairs[index / 2], sum,
                                                       places[index % 2]);
    rewriter.replaceOp(op, stackRows(b, in.getMatrixC().getType(), pairs));
    return success();
  }
};
} // namespace

void populateNvgpuPatterns(LLVMTypeConverter &converter,
                           RewritePatternSet &patterns) {
  converter.addConversion([](nvgpu::DeviceAsyncTokenType type) -> Type {
    return IntegerType::get(type.getContext(), 32);
  });
  patterns.add<LoadMatrices, CopyAsync, MultiplyBf16>(
      converter, patterns.getContext(), /*benefit=*/2);
}

} // namespace bquant
