//===- TermSyntax.h - Terms as text -----------------------------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_IR_TERMSYNTAX_H
#define BQUANT_LIB_DIALECT_BQUANT_IR_TERMSYNTAX_H

#include "bquant/Format/Verification.h"
#include "mlir/IR/OpImplementation.h"

namespace bquant {

/// Parses `(i) = TERM` and verifies it, against what `format` has so far.
mlir::ParseResult parseTermDefinition(mlir::AsmParser &parser,
                                      const Format &format, IndexDomain domain,
                                      Term &term);

/// Prints `(indexName) = TERM`.
void printTermDefinition(llvm::raw_ostream &os, const Format &format,
                         llvm::StringRef indexName, const Term &term);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_IR_TERMSYNTAX_H
