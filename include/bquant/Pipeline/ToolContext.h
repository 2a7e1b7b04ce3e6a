//===- ToolContext.h - What a tool compiles in ------------------*- C++ -*-===//

#ifndef BQUANT_PIPELINE_TOOLCONTEXT_H
#define BQUANT_PIPELINE_TOOLCONTEXT_H

#include "bquant/Pipeline/Compiler.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

namespace bquant {

/// A context with all dialects, whose diagnostics quote their source on
/// standard error.
struct ToolContext {
  ToolContext() {
    mlir::DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.printOpOnDiagnostic(false);
  }

  /// See `parseFile`.
  mlir::OwningOpRef<mlir::ModuleOp> parse(llvm::StringRef path) {
    return parseFile(path, sources, context);
  }

  mlir::MLIRContext context;
  llvm::SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler handler{sources, &context};
};

} // namespace bquant

#endif // BQUANT_PIPELINE_TOOLCONTEXT_H
