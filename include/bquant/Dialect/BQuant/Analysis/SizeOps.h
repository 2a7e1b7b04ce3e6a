//===- SizeOps.h - Sizes as ops and attributes ------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_SIZEOPS_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_SIZEOPS_H

#include "bquant/Runtime/Size.h"
#include "mlir/IR/Builders.h"
#include <map>

namespace bquant {

/// The operator of a binary kind.
llvm::StringRef getSpelling(Size::Kind kind);

/// Writes sizes as `arith` ops on indices, each subexpression once.
class SizeWriter {
public:
  SizeWriter(mlir::OpBuilder &builder, mlir::Location loc,
             mlir::ValueRange symbols, mlir::Value smCount)
      : builder(builder), loc(loc), symbols(symbols), smCount(smCount) {}

  mlir::Value write(const Size &size);
  /// The i1 that says whether `size` is positive.
  mlir::Value writeCondition(const Size &size);

private:
  mlir::Value writeBinary(Size::Kind kind, mlir::Value lhs, mlir::Value rhs);

  mlir::OpBuilder &builder;
  mlir::Location loc;
  mlir::ValueRange symbols;
  mlir::Value smCount;
  std::map<int64_t, mlir::Value> constants;
  llvm::DenseMap<std::tuple<Size::Kind, mlir::Value, mlir::Value>, mlir::Value>
      written;
};

/// The size that `arith` ops compute from values that `readLeaf` knows. Each
/// operand that it reads takes one from `budget`, and it fails if that ends.
std::optional<Size>
readSize(mlir::Value value, int64_t &budget,
         llvm::function_ref<std::optional<Size>(mlir::Value)> readLeaf);

/// An integer, one of `names`, or `[lhs, "operator", rhs]`.
mlir::Attribute getSizeAttr(mlir::Builder &builder, const Size &size,
                            llvm::ArrayRef<std::string> names);
std::optional<Size> readSizeAttr(mlir::Attribute attribute,
                                 llvm::ArrayRef<std::string> names);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_SIZEOPS_H
