//===- Candidates.cpp - Compiles a product under many schedules -----------===//

#include "Candidates.h"

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Pipeline/Compiler.h"
#include "mlir/IR/Builders.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace bquant {

/// Of a module whose dispatches are formed, or null.
static LogicalResult
visitProducts(ModuleOp module,
              function_ref<LogicalResult(const Product &)> visit) {
  if (!module)
    return failure();
  for (func::FuncOp function : getSourceFunctions(module))
    if (failed(forEachProduct(function, visit)))
      return failure();
  return success();
}

FailureOr<unsigned> countProducts(ModuleOp module) {
  unsigned count = 0;
  if (failed(visitProducts(formDispatches(module).get(), [&](const Product &) {
        ++count;
        return success();
      })))
    return failure();
  return count;
}

static LogicalResult
visitFormed(ModuleOp formed, unsigned wanted,
            function_ref<LogicalResult(const Product &)> visit) {
  unsigned position = 0;
  return visitProducts(formed, [&](const Product &product) {
    return position++ == wanted ? visit(product) : success();
  });
}

LogicalResult visitProduct(const TuningTask &task,
                           function_ref<LogicalResult(const Product &)> visit) {
  return visitFormed(formDispatches(task.module).get(), task.product, visit);
}

/// Each candidate has a context of its own, so that threads share nothing.
static Candidate compile(StringRef text, unsigned position,
                         const Schedule &schedule) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  Candidate candidate;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      candidate.diagnostics += diagnostic.str();
  });
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  if (module)
    module = formDispatches(*module);
  auto impose = [&](const Product &product) {
    setSchedules(product.op, {schedule});
    product.op->setAttr(
        kMaxColumnsAttrName,
        Builder(&context).getI64IntegerAttr(schedule.maxColumns));
    return success();
  };
  if (succeeded(visitFormed(module.get(), position, impose)))
    candidate.program = compileForGpu(*module, {.wantsCubin = true});
  return candidate;
}

std::shared_future<Candidate>
CandidateCompiler::start(const TuningTask &task, const Schedule &schedule) {
  std::string text;
  llvm::raw_string_ostream(text) << ModuleOp(task.module);
  return pool.async([this, text, position = task.product, schedule] {
    return isCancelled ? Candidate() : compile(text, position, schedule);
  });
}

} // namespace bquant
