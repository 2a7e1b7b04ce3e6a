//===- Matrices.h - Cooperative matrices ------------------------*- C++ -*-===//

#ifndef BQUANT_EMIT_MATRICES_H
#define BQUANT_EMIT_MATRICES_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

/// Builds the `gpu.subgroup_mma` ops of one shape of product. All lanes of a
/// subgroup give the same addresses, and strides count bytes.
class Matrices {
public:
  /// `operand` is i8, f16 or bf16.
  Matrices(Emitter &e, mlir::Type operand, int64_t rows, int64_t columns,
           int64_t depth, int64_t subgroup)
      : e(e), operand(operand), rows(rows), columns(columns), depth(depth),
        subgroup(subgroup) {}

  /// The elements of a result that a lane holds. Only the device knows which.
  int64_t getLength() const { return rows * columns / subgroup; }

  /// The two operands, each from runs of `depth` elements.
  mlir::Value loadRows(Ptr first, int64_t stride);
  mlir::Value loadColumns(Ptr first, int64_t stride);

  /// For i8: for each of the lane's elements, the f32 that its row or column
  /// has in a list.
  Vals spreadOverRows(Ptr list) { return spread(list, /*overRows=*/true); }
  Vals spreadOverColumns(Ptr list) { return spread(list, /*overRows=*/false); }

  /// For i8: the lane's elements of `start`, an i32, plus the products of all
  /// pairs.
  Vals multiply(llvm::ArrayRef<mlir::Value> lefts,
                llvm::ArrayRef<mlir::Value> rights, Val start);

  /// For halves: a result of f32 from the lane's elements, and back.
  mlir::Value makeResult(llvm::ArrayRef<Val> elements);
  Vals getElements(mlir::Value result);
  mlir::Value addProduct(mlir::Value result, mlir::Value left,
                         mlir::Value right);

  /// Stores a result of f32 column by column.
  void storeColumns(llvm::ArrayRef<Val> elements, Ptr first, int64_t stride);

private:
  mlir::Type getSumType();
  mlir::Type getResultType();
  mlir::Value loadOperand(Ptr first, int64_t stride, bool isRight);
  mlir::Value load(mlir::Type type, Ptr first, int64_t stride, bool isByColumn);
  Vals spread(Ptr list, bool overRows);

  Emitter &e;
  mlir::Type operand;
  int64_t rows, columns, depth, subgroup;
};

} // namespace bquant

#endif // BQUANT_EMIT_MATRICES_H
