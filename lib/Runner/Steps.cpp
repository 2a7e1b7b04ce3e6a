//===- Steps.cpp - Verifies a function step by step -----------------------===//

#include "bquant/Runner/Steps.h"

#include "Sizes.h"
#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/FormatVariadic.h"
#include <cstring>

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace bquant {

static bool isMap(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() ||
         (isa<linalg::LinalgOp>(op) && !isReduction(op));
}

/// Whether a step ends at `value`: it is a sum, or is rounded to a narrow type,
/// or goes on to more than elementwise ops.
static bool endsStep(OpResult value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  Operation *op = value.getOwner();
  if (!type || !isa<FloatType>(type.getElementType()) || value.use_empty() ||
      isa<linalg::FillOp>(op) ||
      llvm::any_of(value.getUsers(), llvm::IsaPred<func::ReturnOp>))
    return false;
  return isReduction(op) ||
         (isMap(op) && (type.getElementTypeBitWidth() < 32 ||
                        !llvm::all_of(value.getUsers(), isMap)));
}

/// Makes the end of each step a further result. Returns how many there are.
static unsigned exposeSteps(func::FuncOp function) {
  Operation *exit = function.front().getTerminator();
  unsigned before = exit->getNumOperands();
  Builder builder(function.getContext());
  for (Operation &op : function.front())
    for (OpResult value : llvm::make_filter_range(op.getResults(), endsStep)) {
      unsigned position = exit->getNumOperands();
      std::string name = llvm::formatv("step {0}", position - before + 1);
      if (auto place = op.getLoc()->findInstanceOf<FileLineColLoc>())
        name += llvm::formatv(" (line {0})", place.getLine());
      exit->insertOperands(position, value);
      (void)function.insertResult(
          position, value.getType(),
          builder.getDictionaryAttr(builder.getNamedAttr(
              kNameAttrName, builder.getStringAttr(name))));
    }
  return exit->getNumOperands() - before;
}

static bool haveSameResults(const Operands &first, const Operands &second) {
  return llvm::all_of(llvm::zip(first.buffers, second.buffers), [](auto pair) {
    const auto &[lhs, rhs] = pair;
    return !lhs.buffer.isResult || !lhs.bytes ||
           std::memcmp(lhs.data.get(), rhs.data.get(), lhs.bytes) == 0;
  });
}

static Verdict summarize(ArrayRef<Verdict> steps, unsigned count) {
  // The added results come last, but are computed first.
  for (const Verdict &step : llvm::concat<const Verdict>(
           steps.take_back(count), steps.drop_back(count)))
    if (!step.passed)
      return step;
  const Verdict *worst = std::ranges::max_element(steps, {}, &Verdict::error);
  return {true,
          llvm::formatv("each of {0} steps on the device's own inputs; at "
                        "most {1}",
                        count + 1, worst->summary)};
}

Expected<Verdict> verifySteps(ModuleOp module, const CompileOptions &options,
                              const Operands &results, Verdict whole,
                              const Tolerance &tolerance, ProbeRunner run) {
  OwningOpRef<ModuleOp> probe = lowerToLinalg(module, options);
  unsigned count =
      probe ? exposeSteps(probe->lookupSymbol<func::FuncOp>(options.function))
            : 0;
  if (count == 0)
    return whole;
  FailureOr<HostProgram> host = compileForHost(*probe, {}, HostMode::Stepwise);
  if (failed(host))
    return llvm::createStringError("cannot compile the reference");

  Operands operands = results;
  for (const Buffer &buffer :
       ArrayRef(host->program.functions.front().buffers).take_back(count)) {
    Operand &step = operands.buffers.emplace_back();
    step.buffer = buffer;
    step.buffer.isResult = true;
    if (Error error = setSizes(step, operands.sizes))
      return error;
  }
  Expected<Operands> probed = run(*probe, operands);
  if (!probed)
    return probed.takeError();
  if (!haveSameResults(results, *probed))
    return whole;
  // Samples could miss the few elements that made the results differ.
  Expected<Reference> reference =
      Reference::compute(*probe, {}, *host, *probed, /*samples=*/0);
  if (!reference)
    return reference.takeError();
  return summarize(reference->checkEach(*probed, tolerance), count);
}

} // namespace bquant
