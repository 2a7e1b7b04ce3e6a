//===- ContractionBuilder.h - Writes the canonical linalg -------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_CONTRACTIONBUILDER_H
#define BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_CONTRACTIONBUILDER_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

/// An input of a `linalg.generic`, and the loops that index it.
struct Input {
  mlir::Value tensor;
  llvm::SmallVector<unsigned> loops;
};

llvm::SmallVector<unsigned> getFirstLoops(size_t count);

/// The loops of the op are the dimensions of `init`, then a reduction if it
/// `reduces`. `body` gets the inputs' elements, then that of `init`.
mlir::Value createGeneric(Emitter &e, llvm::ArrayRef<Input> inputs,
                          mlir::Value init, bool reduces,
                          llvm::function_ref<Val(llvm::ArrayRef<Val>)> body);

mlir::Value createEmpty(Emitter &e, llvm::ArrayRef<mlir::OpFoldResult> sizes,
                        mlir::Type element);
/// Of f32.
mlir::Value createZeros(Emitter &e, llvm::ArrayRef<mlir::OpFoldResult> sizes,
                        mlir::Type element);

/// A quantized tensor as f32, and any other as it is.
mlir::Value decode(mlir::OpBuilder &builder, mlir::Location loc,
                   mlir::Value tensor);

/// Whether the weights' batches serve those of the activations by integer
/// ratios, or are the same.
enum class Batches : uint8_t { Repeated, Equal };

/// Writes the sums of a `bquant.matmul` as `matchContraction` finds them.
class ContractionBuilder {
public:
  /// `ids` may be null.
  ContractionBuilder(Emitter &e, mlir::Value quantizedWeights,
                     mlir::Value input, mlir::Value ids,
                     Batches batches = Batches::Repeated);

  mlir::Value createSums();

  /// For a tensor with W's batch dimensions, an entry for each of the sums'.
  Input spread(mlir::Value tensor);

  mlir::OpFoldResult getSize(mlir::Value tensor, int64_t dim);

  /// Decoded.
  mlir::Value weights;
  /// Of the sums.
  llvm::SmallVector<mlir::OpFoldResult> shape;

private:
  mlir::Value repeat(mlir::Value tensor,
                     llvm::ArrayRef<mlir::OpFoldResult> leading);
  Input getActivations();

  Emitter &e;
  mlir::OpBuilder &builder;
  mlir::Location loc;
  mlir::Value input, ids;
  Batches batches;
  int64_t matrixRank;
};

/// Products share a kernel or a `quantize` only through equal values.
void mergeEqualOps(mlir::Operation *function);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_TRANSFORMS_CONTRACTIONBUILDER_H
