//===- MathLibrary.cpp - Math ops as calls of libm or libdevice -----------===//

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace bquant {

/// C has each under the name of its op.
static constexpr StringLiteral kFunctions[] = {
    "acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",
    "cos",   "cosh",  "erf",  "erfc",  "exp",  "exp2",  "expm1", "log",
    "log10", "log1p", "log2", "sin",   "sinh", "tan",   "tanh"};
/// Those that libdevice also has in a faster and less exact form, for f32.
static constexpr StringLiteral kFastFunctions[] = {
    "cos", "exp", "log", "log10", "log2", "pow", "sin", "tan"};

namespace {

/// Replaces one scalar op. Narrow floats are computed in f32.
class LibraryCall {
public:
  LibraryCall(Operation *op, Operation *root, Machine machine)
      : op(op), root(root), machine(machine), b(op->getLoc(), op),
        type(op->getResultTypes().front()) {}

  void rewrite() {
    SmallVector<Value, 2> results = compute();
    if (results.empty())
      return;
    for (Value &result : results)
      if (result.getType() != type)
        result = arith::TruncFOp::create(b, type, result);
    op->replaceAllUsesWith(results);
    op->erase();
  }

private:
  Type getWorkingType() { return type.isF64() ? type : b.getF32Type(); }
  Value widen(Value value, Type wide) {
    return value.getType() == wide ? value
                                   : arith::ExtFOp::create(b, wide, value);
  }
  Value getOperand(unsigned position) {
    return widen(op->getOperand(position), getWorkingType());
  }
  Value invert(Value value) {
    Value one =
        arith::ConstantOp::create(b, b.getFloatAttr(value.getType(), 1));
    return arith::DivFOp::create(b, one, value);
  }

  /// Empty for an op that needs no library.
  SmallVector<Value, 2> compute();
  Value raise();
  Value call(StringRef function, ValueRange operands);

  Operation *op, *root;
  Machine machine;
  ImplicitLocOpBuilder b;
  Type type;
};

} // namespace

Value LibraryCall::call(StringRef function, ValueRange operands) {
  Type wide = operands.front().getType();
  auto flags =
      dyn_cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
  bool isFast = wide.isF32() && llvm::is_contained(kFastFunctions, function) &&
                flags &&
                bitEnumContainsAll(flags.getValue(), arith::FastMathFlags::afn);
  std::string name = machine == Machine::Host ? ""
                     : isFast                 ? "__nv_fast_"
                                              : "__nv_";
  name += function.str() + (wide.isF32() ? "f" : "");
  auto callee = dyn_cast_if_present<LLVM::LLVMFuncOp>(
      SymbolTable::lookupSymbolIn(root, name));
  if (!callee) {
    auto top = OpBuilder::atBlockBegin(&root->getRegion(0).front());
    callee = LLVM::LLVMFuncOp::create(
        top, b.getLoc(), name,
        LLVM::LLVMFunctionType::get(wide,
                                    llvm::to_vector(operands.getTypes())));
  }
  return LLVM::CallOp::create(b, callee, operands).getResult();
}

Value LibraryCall::raise() {
  Value exponent = op->getOperand(1);
  std::optional<double> known;
  if (APFloat number(0.0); matchPattern(exponent, m_ConstantFloat(&number)))
    known = number.convertToDouble();
  else if (APInt integer; matchPattern(exponent, m_ConstantInt(&integer)))
    known = integer.signedRoundToDouble();
  // Norms square and GELU cubes, and two products are as exact as the library.
  if (known == 2 || known == 3) {
    Value base = getOperand(0), square = arith::MulFOp::create(b, base, base);
    return known == 2 ? square : arith::MulFOp::create(b, square, base);
  }
  if (isa<math::PowFOp>(op))
    return call("pow", {getOperand(0), getOperand(1)});
  // An f32 would lose the parity of a large exponent.
  Type wide =
      known && std::abs(*known) < 0x1p24 ? getWorkingType() : b.getF64Type();
  Value power = call("pow", {widen(op->getOperand(0), wide),
                             arith::SIToFPOp::create(b, wide, exponent)});
  return wide == getWorkingType()
             ? power
             : arith::TruncFOp::create(b, getWorkingType(), power);
}

SmallVector<Value, 2> LibraryCall::compute() {
  if (isa<arith::RemFOp>(op))
    return {call("fmod", {getOperand(0), getOperand(1)})};
  if (isa<math::PowFOp, math::FPowIOp>(op))
    return {raise()};
  // Both steps are exactly rounded, so all devices give the same bits.
  if (isa<math::RsqrtOp>(op))
    return {invert(math::SqrtOp::create(b, getOperand(0)))};
  if (isa<math::SincosOp>(op))
    return {call("sin", getOperand(0)), call("cos", getOperand(0))};
  StringRef name = op->getName().stripDialect();
  if (!llvm::is_contained(kFunctions, name))
    return {};
  SmallVector<Value, 2> operands;
  for (unsigned position : llvm::seq(op->getNumOperands()))
    operands.push_back(getOperand(position));
  return {call(name, operands)};
}

void callMathLibrary(Operation *root, Machine machine) {
  SmallVector<Operation *> simple;
  root->walk([&](Operation *op) {
    if (isa<math::ClampFOp, math::IPowIOp>(op))
      simple.push_back(op);
    else if ((isa<arith::RemFOp>(op) ||
              isa_and_present<math::MathDialect>(op->getDialect())) &&
             isa<FloatType>(op->getResultTypes().front()))
      LibraryCall(op, root, machine).rewrite();
  });
  if (simple.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  populateMathAlgebraicSimplificationPatterns(patterns);
  math::populateExpansionPatterns(patterns, {"clampf"});
  // What is left over is reported later, by name.
  (void)applyOpPatternsGreedily(
      simple, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

} // namespace bquant
