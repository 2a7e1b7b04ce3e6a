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

static Val waitFor(Emitter &e, const Target &target, spirv::Scope scope) {
  using enum spirv::MemorySemantics;
  auto semantics =
      AcquireRelease | WorkgroupMemory | MakeAvailable | MakeVisible;
  // lavapipe counts a subgroup's barrier as the block's, so one that skips it
  // runs ahead of the others. Its lanes never part, and need none.
  if (scope == spirv::Scope::Subgroup &&
      target.vulkan->needs.vendor == kLavapipeVendor)
    e.create<spirv::MemoryBarrierOp>(scope, semantics);
  else
    e.create<spirv::ControlBarrierOp>(scope, scope, semantics);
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
      .Case([&](gpu::BarrierOp) {
        return waitFor(e, shader.target, spirv::Scope::Workgroup);
      })
      .Case([&](SyncWarpOp) {
        return waitFor(e, shader.target, spirv::Scope::Subgroup);
      })
      .Case([&](SyncThreadsOp op) {
        return op.getThreads() == shader.getThreads()
                   ? Lowered(waitFor(e, shader.target, spirv::Scope::Workgroup))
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
      .Default([&](Operation *op) { return lowerMatrixOp(e, shader, op); });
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
