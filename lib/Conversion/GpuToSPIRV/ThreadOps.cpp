//===- ThreadOps.cpp - The ops of gpu and bquant_gpu, in SPIR-V -----------===//

#include "Shader.h"
#include "Steps.h"
#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace bquant {

/// Each lowering gives the op's result, or any value if that has none.
using Lowered = std::optional<Val>;

static Val waitFor(Emitter &e, spirv::Scope scope) {
  using spirv::MemorySemantics;
  e.create<spirv::ControlBarrierOp>(
      scope, scope,
      MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory |
          MemorySemantics::MakeAvailable | MemorySemantics::MakeVisible);
  return {};
}

static Val permuteBytes(Emitter &e, Val low, Val high, Val selector) {
  Val word = e.i32(0);
  for (int64_t place : llvm::seq(4)) {
    Val nibble = selector >> (4 * place) & 15;
    Val byte =
        e.select(eq(nibble & 4, 0), low, high) >> (nibble & 3) * 8 & 0xFF;
    if (nibble.getConstant().value_or(8) >= 8)
      byte = e.select(nibble >= 8, (byte >> 7) * 0xFF, byte);
    word = word | byte << (8 * place);
  }
  return word;
}

static Val funnelShift(Emitter &e, Val low, Val high, Val shift) {
  // NVIDIA's driver 580 gets a bit of the 64-bit form wrong for a rotation.
  if (low.get() == high.get() && !shift.getConstant())
    return low >> (shift & 31) | low << ((32 - shift) & 31);
  Type wide = e.builder.getI64Type();
  Val both = e.zeroExtend(high, wide) << 32;
  return e.toI32((both | e.zeroExtend(low, wide)) >> (shift & 31));
}

static Val dotBytes(Emitter &e, DotBytesOp op) {
  auto dot = [&]<typename Op>(Value first, Value second) {
    return e.wrap(e.create<Op>(
               op.getType(), first, second,
               e.builder.getAttr<spirv::PackedVectorFormatAttr>(
                   spirv::PackedVectorFormat::PackedVectorFormat4x8Bit))) +
           e.wrap(op.getSum());
  };
  if (op.getASigned() == op.getBSigned())
    return op.getASigned()
               ? dot.operator()<spirv::SDotOp>(op.getA(), op.getB())
               : dot.operator()<spirv::UDotOp>(op.getA(), op.getB());
  return op.getASigned() ? dot.operator()<spirv::SUDotOp>(op.getA(), op.getB())
                         : dot.operator()<spirv::SUDotOp>(op.getB(), op.getA());
}

/// A lane is named within its run of `Target::subgroup` lanes.
static Lowered shuffle(Emitter &e, Shader &shader, gpu::ShuffleOp op) {
  int64_t lanes = shader.target.subgroup;
  Val other = e.wrap(op.getOffset());
  if (!op.getValid().use_empty())
    return std::nullopt;
  if (op.getMode() == gpu::ShuffleMode::XOR &&
      other.getConstant().value_or(lanes) < lanes)
    return e.wrap(e.create<spirv::GroupNonUniformShuffleXorOp>(
        spirv::Scope::Subgroup, op.getValue(), other.get()));
  if (op.getMode() != gpu::ShuffleMode::IDX)
    return std::nullopt;
  Val first = shader.target.vulkan->hasMatrices()
                  ? e.i32(0)
                  : shader.getSubgroupLane(e) & -lanes;
  return e.wrap(e.create<spirv::GroupNonUniformShuffleOp>(
      spirv::Scope::Subgroup, op.getValue(),
      (first | (other & (lanes - 1))).get()));
}

static Type getMatrixType(Type type) {
  using Use = spirv::CooperativeMatrixUseKHR;
  auto matrix = cast<gpu::MMAMatrixType>(type);
  return spirv::CooperativeMatrixType::get(
      IntegerType::get(type.getContext(),
                       matrix.getElementType().getIntOrFloatBitWidth()),
      matrix.getShape()[0], matrix.getShape()[1], spirv::Scope::Subgroup,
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

static Val loadMatrix(Emitter &e, Shader &shader,
                      gpu::SubgroupMmaLoadMatrixOp op) {
  auto [start, stride] =
      shader.pointAtMatrix(e, op.getSrcMemref(), op.getIndices().front(),
                           op.getLeadDimension().getSExtValue());
  auto [access, aligned] = Shader::describeAccess(
      e.builder, start,
      std::min<int64_t>(shader.target.vulkan->needs.depth, 16));
  return e.wrap(e.create<spirv::KHRCooperativeMatrixLoadOp>(
      getMatrixType(op.getType()), start, getLayout(op.getTranspose()), stride,
      access, aligned));
}

/// Their operands are lowered already, and so are taken by position.
static Lowered lowerMatrixOp(Emitter &e, Shader &shader, Operation *operation) {
  auto getPosition = [&] {
    return static_cast<int32_t>(
        getConstantIntValue(operation->getOperands().back()).value_or(0));
  };
  return TypeSwitch<Operation *, Lowered>(operation)
      .Case([&](gpu::SubgroupMmaLoadMatrixOp op) {
        return loadMatrix(e, shader, op);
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
      .Default(Lowered());
}

static Lowered lower(Emitter &e, Shader &shader, Operation *operation) {
  Vals in = e.wrapAll(operation->getOperands());
  Type index = e.builder.getIndexType();
  return TypeSwitch<Operation *, Lowered>(operation)
      .Case([&](gpu::ThreadIdOp) {
        return e.convert(shader.getThreadIndex(e), index);
      })
      .Case([&](gpu::BlockIdOp) {
        return e.convert(shader.getBlockIndex(e), index);
      })
      .Case([&](gpu::ShuffleOp op) { return shuffle(e, shader, op); })
      .Case([&](gpu::BarrierOp) { return waitFor(e, spirv::Scope::Workgroup); })
      .Case([&](SyncWarpOp) { return waitFor(e, spirv::Scope::Subgroup); })
      .Case([&](SyncThreadsOp op) {
        return op.getThreads() == shader.getThreads()
                   ? Lowered(waitFor(e, spirv::Scope::Workgroup))
                   : std::nullopt;
      })
      // A barrier stands between any two kernels.
      .Case([&](FenceDeviceOp) { return Val(); })
      .Case(
          [&](PermuteBytesOp) { return permuteBytes(e, in[0], in[1], in[2]); })
      .Case([&](FunnelShiftOp) { return funnelShift(e, in[0], in[1], in[2]); })
      .Case([&](HighHalfOp) { return in[0] >> 16; })
      .Case([&](OpaqueZeroOp) { return e.i32(0); })
      .Case([&](DotBytesOp op) { return dotBytes(e, op); })
      .Case([&](TakeTicketOp op) {
        Value counter = shader.pointAtWord(e, op.getIndex());
        return e.wrap(e.create<spirv::AtomicIAddOp>(
            op.getType(), counter, spirv::Scope::Workgroup,
            spirv::MemorySemantics::None, e.i32(1).get()));
      })
      .Default([&](Operation *op) {
        return shader.target.vulkan->hasMatrices()
                   ? lowerMatrixOp(e, shader, op)
                   : std::nullopt;
      });
}

LogicalResult lowerThreadOps(Operation *kernel, Shader &shader) {
  Operation *refused = nullptr;
  rewriteEach(kernel, [&](Emitter &e, Operation *op) -> Lowered {
    StringRef dialect = op->getName().getDialectNamespace();
    if (refused || isa<gpu::DynamicSharedMemoryOp>(op) ||
        !llvm::is_contained({"gpu", "nvgpu", "bquant_gpu"}, dialect))
      return std::nullopt;
    Lowered result = lower(e, shader, op);
    refused = result ? nullptr : op;
    return result;
  });
  return refused ? refuseForVulkan(refused) : success();
}

} // namespace bquant
