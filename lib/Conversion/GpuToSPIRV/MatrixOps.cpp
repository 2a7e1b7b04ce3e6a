//===- MatrixOps.cpp - Cooperative matrices, in SPIR-V --------------------===//

#include "Shader.h"
#include "Steps.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

using Use = spirv::CooperativeMatrixUseKHR;

static Type getMatrixType(Type element, ArrayRef<int64_t> shape, Use use) {
  if (element.isInteger())
    element =
        IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth());
  return spirv::CooperativeMatrixType::get(element, shape[0], shape[1],
                                           spirv::Scope::Subgroup, use);
}

static Type getMatrixType(Type type) {
  auto matrix = cast<gpu::MMAMatrixType>(type);
  return getMatrixType(matrix.getElementType(), matrix.getShape(),
                       matrix.getOperand() == "AOp"   ? Use::MatrixA
                       : matrix.getOperand() == "BOp" ? Use::MatrixB
                                                      : Use::MatrixAcc);
}

static spirv::CooperativeMatrixLayoutKHR
getLayout(std::optional<bool> isTransposed) {
  return isTransposed.value_or(false)
             ? spirv::CooperativeMatrixLayoutKHR::ColumnMajor
             : spirv::CooperativeMatrixLayoutKHR::RowMajor;
}

static Val loadMatrix(Emitter &e, Shader &shader, Type type, Value memory,
                      Value index, int64_t bytes, bool isByColumn) {
  auto [start, stride] = shader.pointAtMatrix(e, memory, index, bytes);
  auto [access, aligned] = Shader::describeAccess(
      e.builder, start,
      std::min<int64_t>(shader.target.vulkan->needs.int8.depth, 16));
  return e.wrap(e.create<spirv::KHRCooperativeMatrixLoadOp>(
      type, start, getLayout(isByColumn), stride, access, aligned));
}

static Val packF16(Emitter &e, PackF16Op op) {
  Value pair = e.create<spirv::CompositeConstructOp>(
      VectorType::get(2, e.builder.getF32Type()), op->getOperands());
  pair = e.create<spirv::FConvertOp>(VectorType::get(2, e.builder.getF16Type()),
                                     pair);
  return e.wrap(e.create<spirv::BitcastOp>(op.getType(), pair));
}

// Their operands are lowered already, and so are taken by position.
std::optional<Val> lowerMatrixOp(Emitter &e, Shader &shader,
                                 Operation *operation) {
  const VulkanTarget &target = *shader.target.vulkan;
  auto load = dyn_cast<LoadHalvesOp>(operation);
  if (!target.hasMatrices() ||
      (load && load.getType().getElementType().isBF16() &&
       !target.needs.has_bf16))
    return std::nullopt;
  auto getPosition = [&] {
    return static_cast<int32_t>(
        getConstantIntValue(operation->getOperands().back()).value_or(0));
  };
  return TypeSwitch<Operation *, std::optional<Val>>(operation)
      .Case([&](gpu::SubgroupMmaLoadMatrixOp op) {
        return loadMatrix(e, shader, getMatrixType(op.getType()),
                          op.getSrcMemref(), op.getIndices().front(),
                          op.getLeadDimension().getSExtValue(),
                          op.getTranspose().has_value());
      })
      .Case([&](LoadHalvesOp op) {
        Type type = getMatrixType(op.getType().getElementType(),
                                  op.getType().getShape(),
                                  op.getRight() ? Use::MatrixB : Use::MatrixA);
        return loadMatrix(e, shader, type, op.getBuffer(), op.getIndex(),
                          op.getStrideAttr().getInt(), op.getRight());
      })
      .Case([&](PackF16Op op) { return packF16(e, op); })
      .Case([&](MultiplyHalvesOp op) {
        return e.wrap(e.create<spirv::KHRCooperativeMatrixMulAddOp>(
            op->getOperand(0), op->getOperand(1), op->getOperand(2)));
      })
      .Case([&](gpu::SubgroupMmaStoreMatrixOp op) {
        auto [start, stride] =
            shader.pointAtMatrix(e, op.getDstMemref(), op.getIndices().front(),
                                 op.getLeadDimension().getSExtValue());
        auto [access, aligned] = Shader::describeAccess(e.builder, start, 16);
        e.create<spirv::KHRCooperativeMatrixStoreOp>(
            start, op->getOperand(0), getLayout(op.getTranspose()), stride,
            access, aligned);
        return Val();
      })
      .Case([&](gpu::SubgroupMmaConstantMatrixOp op) {
        return e.wrap(e.create<spirv::CompositeConstructOp>(
            getMatrixType(op.getType()), op.getValue()));
      })
      .Case([&](gpu::SubgroupMmaComputeOp op) {
        using Operands = spirv::CooperativeMatrixOperandsKHR;
        auto product = e.create<spirv::KHRCooperativeMatrixMulAddOp>(
            op->getOperand(0), op->getOperand(1), op->getOperand(2));
        product.setMatrixOperands(Operands::ASigned | Operands::BSigned |
                                  Operands::CSigned | Operands::ResultSigned);
        return e.wrap(product);
      })
      .Case([&](gpu::SubgroupMmaExtractThreadLocalOp op) {
        return e.wrap(e.create<spirv::CompositeExtractOp>(
            op->getOperand(0), ArrayRef<int32_t>{getPosition()}));
      })
      .Case([&](gpu::SubgroupMmaInsertThreadLocalOp op) {
        return e.wrap(e.create<spirv::CompositeInsertOp>(
            op->getOperand(0), op->getOperand(1),
            ArrayRef<int32_t>{getPosition()}));
      })
      .Default(std::optional<Val>());
}

} // namespace bquant
