//===- Capabilities.cpp - Whether a target can run a kernel ---------------===//

#include "bquant/Target/NVPTX/Ptx.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

namespace {

struct Instruction {
  /// How the name of an op, or the text of inline PTX, starts.
  StringLiteral prefix;
  bool (*runsOn)(const Target &);
};

} // namespace

static bool always(const Target &) { return true; }

template <bool Target::*Feature>
static bool has(const Target &target) {
  return target.*Feature;
}

template <BlockScaledMma Family>
static bool multipliesWith(const Target &target) {
  return target.blockScaledMma == Family;
}

/// The first match decides. Ops of nvvm that are not here are refused.
static constexpr Instruction kInstructions[] = {
    {"nvvm.cp.async.bulk", has<&Target::hasBulkCopy>},
    {"nvvm.elect.sync", has<&Target::hasBulkCopy>},
    {"nvvm.fence.proxy", has<&Target::hasBulkCopy>},
    {"nvvm.mbarrier.arrive.expect_tx", has<&Target::hasBulkCopy>},
    {"nvvm.mbarrier.try_wait", has<&Target::hasBulkCopy>},
    {"nvvm.griddepcontrol", has<&Target::hasDependentLaunch>},
    {"nvvm.wgmma", has<&Target::hasWgmma>},
    {"nvvm.setmaxregister", has<&Target::hasWgmma>},
    {"wgmma", has<&Target::hasWgmma>},
    {"nvvm.convert.f8x2.to.f16x2", has<&Target::hasFp8Convert>},
    {"nvvm.convert.f4x2.to.f16x2", has<&Target::hasFp4Convert>},
    {"nvvm.mma.block_scale", multipliesWith<BlockScaledMma::Warp>},
    {"nvvm.tcgen05", multipliesWith<BlockScaledMma::TensorMemory>},
    {"nvvm.barrier", always},
    {"nvvm.bar.warp.sync", always},
    {"nvvm.cp.async", always},
    {"nvvm.dot.accumulate", always},
    {"nvvm.ldmatrix", always},
    {"nvvm.mbarrier.arrive", always},
    {"nvvm.mbarrier.init", always},
    {"nvvm.mbarrier.test.wait", always},
    {"nvvm.memory.barrier", always},
    {"nvvm.mma.sync", always},
    {"nvvm.prmt", always},
    {"nvvm.read.ptx.sreg.ctaid", always},
    {"nvvm.read.ptx.sreg.laneid", always},
    {"nvvm.read.ptx.sreg.nctaid", always},
    {"nvvm.read.ptx.sreg.ntid", always},
    {"nvvm.read.ptx.sreg.tid", always},
    {"nvvm.shfl.sync", always},
    {"nvvm.vote.sync", always},
};

/// The functions that PTX has as instructions, as math and LLVM name them.
static constexpr StringLiteral kMathInstructions[] = {
    "abs",     "absf",     "absi",    "ceil",   "copysign", "ctlz",
    "ctpop",   "cttz",     "fabs",    "floor",  "fma",      "fshl",
    "fshr",    "isfinite", "isinf",   "isnan",  "isnormal", "is.fpclass",
    "maximum", "maxnum",   "minimum", "minnum", "round",    "roundeven",
    "smax",    "smin",     "sqrt",    "trunc",  "umax",     "umin"};

static bool isSupported(Type type) {
  type = getElementTypeOrSelf(type);
  if (isa<FloatType>(type))
    return type.isF16() || type.isBF16() || type.isF32() || type.isF64();
  return !type.isInteger() || type.getIntOrFloatBitWidth() <= 64;
}

static LogicalResult checkInstruction(Operation *op, const Target &target) {
  StringRef name = op->getName().getStringRef();
  if (auto text = op->getAttrOfType<StringAttr>("asm_string"))
    name = text.getValue().split(' ').first;
  for (const Instruction &instruction : kInstructions) {
    if (!name.starts_with(instruction.prefix))
      continue;
    if (instruction.runsOn(target))
      return success();
    SmallVector<StringRef> able;
    for (const Target &other : getTargets())
      if (instruction.runsOn(other))
        able.push_back(other.name);
    return emitError(op->getLoc())
           << target.name << " lacks '" << name << "', which needs one of "
           << llvm::join(able, ", ");
  }
  StringRef function = name;
  bool isMath =
      function.consume_front("math.") || function.consume_front("llvm.intr.");
  if (name.starts_with("nvvm.") ||
      (isMath && !llvm::is_contained(kMathInstructions, function)))
    return emitError(op->getLoc())
           << "'" << name << "' on " << op->getOperandTypes()
           << " is not supported in a GPU kernel";
  return success();
}

static bool isPtxIdentifier(StringRef name) {
  return !name.empty() && name != "_" && !llvm::isDigit(name.front()) &&
         llvm::all_of(name,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

static LogicalResult checkOp(Operation *op, const Target &target) {
  for (Type type : op->getResultTypes())
    if (!isSupported(type))
      return emitError(op->getLoc())
             << "the type " << type << " is not supported in a GPU kernel";
  if (auto symbol = dyn_cast<SymbolOpInterface>(op);
      symbol && !isPtxIdentifier(symbol.getName()))
    return emitError(op->getLoc())
           << "a name in PTX has only letters, digits and '_', but this one is "
           << symbol.getNameAttr();
  return checkInstruction(op, target);
}

LogicalResult checkCapabilities(Operation *gpuModule, const Target &target) {
  return failure(gpuModule->getRegion(0)
                     .walk([&](Operation *op) -> WalkResult {
                       return checkOp(op, target);
                     })
                     .wasInterrupted());
}

} // namespace bquant
