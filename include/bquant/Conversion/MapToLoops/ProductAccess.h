//===- ProductAccess.h - A product's prologue and epilogue ------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_PRODUCTACCESS_H
#define BQUANT_CONVERSION_MAPTOLOOPS_PRODUCTACCESS_H

#include "bquant/Conversion/MapToLoops/SharedRows.h"
#include "bquant/Dialect/BQuant/Analysis/Product.h"

namespace bquant {

/// What a product's kernel asks of the IR around the sums. Indices are i32 or
/// i64, and in range.
class ProductAccess {
public:
  ProductAccess(KernelBuilder &kernel, const Product &product);

  /// The flat index (i64) of the matrix of weights that `batch` uses. For
  /// experts this loads the id, and is -1 if that is out of range.
  Val getMatrix(Val batch);
  /// The byte offset (i64) of `matrix` in a plane of `weights[stream]`.
  Val getMatrixOffset(unsigned stream, unsigned plane, Val matrix);

  /// Which of the rows of `Product::prologue` holds a column's activations.
  Val getInputRow(Val batch, Val column);
  /// `count` activations from `k` on, as f32; before quantization if the
  /// product quantizes them. `k` is a multiple of `count`, a power of two.
  /// `bind` gives what the prologue shares.
  Vals loadActivations(Val batch, Val column, Val k, unsigned count,
                       llvm::function_ref<void(Evaluator &)> bind);
  /// The f32 tensor scale of a product that quantizes, if it has one.
  std::optional<Val> loadQuantizationScale();
  /// The byte offset (i64) of the matrix of stored activations for `batch`, and
  /// the row in it that holds `column`, with `firstRow` and `rowStep` applied.
  Val getActivationOffset(unsigned plane, Val batch);
  Val getActivationRow(Val batch, Val column);

  /// One element of the product, with an f32 sum for each stream. If the
  /// epilogue mixes slots, it has those of each slot in turn, and `batch` is
  /// the first's.
  struct Element {
    Val batch, column, row;
    Vals sums;
  };
  /// Runs the epilogue on `elements` and stores its results. It reads all that
  /// it needs before it stores any, so an element may be given twice.
  void finish(llvm::ArrayRef<Element> elements);
  /// The same for elements that each stand for `run` rows from a multiple of
  /// that on, and have the sums of each row in turn.
  void finishRuns(llvm::ArrayRef<Element> elements, int64_t run);
  /// Stores what the IR says for an expert id that is out of range.
  void finishMissing(Val batch, Val row);

private:
  struct Store {
    const GlobalArray *array;
    Evaluator::Place place;
    Val value;
  };
  void runEpilogue(Evaluator &evaluator, const Element &element,
                   llvm::ArrayRef<Val> leading,
                   llvm::SmallVectorImpl<Store> &stores);
  /// The indices in the sums of all that one element stands for.
  llvm::SmallVector<Vals> locateMembers(llvm::ArrayRef<Val> leading, Val row);
  /// A fresh one for each request, since those come from anywhere in the body.
  Evaluator evaluate() { return {kernel, shapes, storage}; }
  /// The indices of the sums, but for the row.
  Vals locate(Val batch, Val column);
  /// The activations' indices, but for k.
  Vals locateInput(Val batch, Val column);

  KernelBuilder &kernel;
  Emitter &e;
  Addressing addressing;
  const Product &product;
  ProductOp op;
  const Shapes &shapes;
  const Storage &storage;
  llvm::ArrayRef<Size> shape, matrixShape;
};

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_PRODUCTACCESS_H
