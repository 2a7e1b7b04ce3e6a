//===- InlineCalls.cpp - Puts each callee in its call's place -------------===//
//
// Upstream's inliner also canonicalizes, and leaves a call that it cannot take
// without a word.
//
//===----------------------------------------------------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/Transforms/Calls.h"
#include "bquant/Passes.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace bquant {

#define GEN_PASS_DEF_INLINECALLSPASS
#include "bquant/Passes.h.inc"

/// Ends recursion, and calls that multiply at each level.
static constexpr size_t kMostInlinedOps = 16384;

static LogicalResult inlineCallsIn(func::FuncOp function,
                                   const SymbolTable &table) {
  SmallVector<func::CallOp> calls;
  function.walk([&](func::CallOp call) { calls.push_back(call); });
  size_t inlined = 0;
  while (!calls.empty()) {
    func::CallOp call = calls.pop_back_val();
    auto callee = table.lookup<func::FuncOp>(call.getCallee());
    if (!callee || !isSourceFunction(callee) || !callee.getBody().hasOneBlock())
      return emitError(call.getLoc())
             << "cannot inline '" << call.getCallee()
             << "', which must be a function on tensors with one block";
    if (callee == function || inlined > kMostInlinedOps)
      return emitError(call.getLoc()) << "the calls in '" << function.getName()
                                      << "' are recursive, or add more than "
                                      << kMostInlinedOps << " ops";

    OpBuilder builder(call);
    IRMapping values;
    values.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      builder.clone(op, values)->walk([&](Operation *added) {
        ++inlined;
        if (auto inner = dyn_cast<func::CallOp>(added))
          calls.push_back(inner);
      });
    for (auto [result, returned] :
         llvm::zip(call.getResults(), callee.front().back().getOperands()))
      result.replaceAllUsesWith(values.lookup(returned));
    call.erase();
  }
  return success();
}

LogicalResult inlineCalls(ModuleOp module) {
  SymbolTable table(module);
  SetVector<Operation *> helpers;
  SmallVector<func::FuncOp> functions = getSourceFunctions(module);
  for (func::FuncOp function : functions)
    function.walk([&](func::CallOp call) {
      auto callee = table.lookup<func::FuncOp>(call.getCallee());
      if (callee && callee.isPrivate())
        helpers.insert(callee);
    });
  for (func::FuncOp function : functions)
    if (!helpers.contains(function) && failed(inlineCallsIn(function, table)))
      return failure();
  for (Operation *helper : helpers)
    helper->erase();
  return success();
}

namespace {
struct InlineCalls : impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    if (failed(inlineCalls(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace bquant
