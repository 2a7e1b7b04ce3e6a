//===- IndexSyntax.h - Affine indices as text -------------------*- C++ -*-===//
//
// MLIR's own affine syntax cannot name its dimensions when printing, and its
// parser has no limit on nesting.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_IR_INDEXSYNTAX_H
#define BQUANT_LIB_DIALECT_BQUANT_IR_INDEXSYNTAX_H

#include "mlir/IR/OpImplementation.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// Bounds the recursion of the parsers. Valid terms print within it.
inline constexpr unsigned kMaxNesting = 256;

/// Reports `error`, if it is one, at `location`.
mlir::ParseResult reportAt(mlir::AsmParser &parser, llvm::SMLoc location,
                           llvm::Error error);

/// Fails with a message if `depth` is past the limit.
mlir::ParseResult checkNesting(mlir::AsmParser &parser, unsigned depth);

/// Parses `(a, b)`: `count` distinct names for the dimensions of an index.
mlir::ParseResult
parseIndexNames(mlir::AsmParser &parser, size_t count,
                llvm::SmallVectorImpl<llvm::StringRef> &names);

mlir::ParseResult parseIndex(mlir::AsmParser &parser,
                             llvm::ArrayRef<llvm::StringRef> names,
                             mlir::AffineExpr &index);
void printIndex(llvm::raw_ostream &os, llvm::ArrayRef<llvm::StringRef> names,
                mlir::AffineExpr index);

/// Parses `byte INDEX, bit INDEX`, or either alone, to a position in bits.
mlir::ParseResult parseBitPosition(mlir::AsmParser &parser,
                                   llvm::StringRef name,
                                   mlir::AffineExpr &position);
void printBitPosition(llvm::raw_ostream &os, llvm::StringRef name,
                      mlir::AffineExpr position);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_IR_INDEXSYNTAX_H
