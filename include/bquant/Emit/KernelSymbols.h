//===- KernelSymbols.h - The names of kernels and constants -----*- C++ -*-===//

#ifndef BQUANT_EMIT_KERNELSYMBOLS_H
#define BQUANT_EMIT_KERNELSYMBOLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringMap.h"

namespace bquant {

/// For each function an identifier of its own that is legal in PTX.
std::vector<std::string>
getSymbolPrefixes(llvm::ArrayRef<mlir::func::FuncOp> functions);

/// Names the kernels and constants of one function, and holds them.
class KernelSymbols {
public:
  /// Adds to `block`.
  KernelSymbols(mlir::Block &block, llvm::StringRef prefix)
      : block(block), prefix(prefix) {}

  std::string getFreshName(llvm::StringRef role);

  /// Has `builder` get the `memref.global` of `bytes`, as a `memref<?xi8>`.
  mlir::Value getConstant(mlir::OpBuilder &builder, mlir::Location loc,
                          mlir::DenseElementsAttr bytes);

  mlir::Block &block;

private:
  std::string prefix;
  llvm::StringMap<unsigned> uses;
  llvm::DenseMap<mlir::Attribute, std::string> constants;
};

mlir::DenseIntElementsAttr getBytesAttr(mlir::Builder &builder,
                                        llvm::ArrayRef<uint8_t> bytes);

} // namespace bquant

#endif // BQUANT_EMIT_KERNELSYMBOLS_H
