//===- Evaluator.h - One element of any tensor, inside a kernel -*- C++ -*-===//
//
// A value that is not in memory is computed on the spot, from the elements of
// its op's operands. So the ops of a dispatch need no loops of their own.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_EVALUATOR_H
#define BQUANT_CONVERSION_MAPTOLOOPS_EVALUATOR_H

#include "bquant/Conversion/MapToLoops/Addressing.h"
#include "bquant/Conversion/MapToLoops/HostMode.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::linalg {
class LinalgOp;
} // namespace mlir::linalg

namespace bquant {

struct Contraction;
class DequantizeOp;

class Evaluator {
public:
  Evaluator(KernelBuilder &kernel, const Shapes &shapes, const Storage &storage,
            HostMode mode = HostMode::Plain)
      : kernel(kernel), e(kernel.getEmitter()), addressing(kernel),
        shapes(shapes), storage(storage), mode(mode) {}

  using Lookup = std::function<Val(llvm::ArrayRef<Val> indices)>;
  /// Has `lookup` give the elements of `value`.
  void bind(mlir::Value value, Lookup lookup) {
    bound[value] = std::move(lookup);
  }
  void unbind(mlir::Value value) { bound.erase(value); }
  /// Never computes the neighbours of an element of `value` along with it.
  void takeSingly(mlir::Value value) { single.insert(value); }

  /// An element of a tensor, or with no indices a scalar.
  Val get(mlir::Value value, llvm::ArrayRef<Val> indices);
  /// `count` elements along the last dimension, whose index is a multiple of
  /// `count`, a power of two.
  Vals getRun(mlir::Value value, llvm::ArrayRef<Val> indices, int64_t count);

  /// The indices of such a run from `first` on. At any of them, all of the run
  /// is loaded at once.
  Vals declareRun(Val first, int64_t count);

  /// The elements of the inits of a reduction, at its `loops`.
  Vals getInits(mlir::linalg::LinalgOp op, llvm::ArrayRef<Val> loops);
  /// One step of `op`: what it yields, and then its body's value `extra` if
  /// that is given.
  Vals runBody(mlir::linalg::LinalgOp op, llvm::ArrayRef<Val> loops,
               llvm::ArrayRef<Val> accumulators, mlir::Value extra = {});
  /// Runs `body`, whose values are not visible afterwards.
  Vals inScope(llvm::function_ref<Vals()> body);

  /// Where an element goes in a tensor, if it goes anywhere.
  struct Place {
    Vals indices;
    Val exists = 1;
  };
  /// In the destination of an insertion, for an element of its source.
  Place locateInserted(mlir::Operation *insertion, llvm::ArrayRef<Val> indices);

private:
  using Operands = llvm::function_ref<Val(mlir::Value)>;

  mlir::Type getScalarType(mlir::Type type) const;
  Val getZero(mlir::Value value) {
    return e.constant(getScalarType(value.getType()), 0);
  }
  /// `body`, or `count` zeros of the type of `value` unless `condition` holds.
  Vals guard(Val condition, mlir::Value value, int64_t count,
             llvm::function_ref<Vals()> body);
  /// Computes only the one that `condition` picks.
  Val getEither(Val condition, mlir::Value first,
                llvm::ArrayRef<Val> firstIndices, mlir::Value second,
                llvm::ArrayRef<Val> secondIndices);
  /// Reads nothing and gives zero if an index is out of range.
  Val getOrZero(mlir::Value value, llvm::ArrayRef<Val> indices);

  /// A slice's offset as an i64, be it a size or read from memory.
  Val getOffset(mlir::OpFoldResult offset);
  bool hasKnownOffsets(mlir::Operation *view) const;
  /// Whether a run of `value` is less work than its elements one by one.
  bool loadsRuns(mlir::Value value, int64_t count) const;
  /// The indices in a view's source of one of its elements.
  Vals locateInSource(mlir::Operation *view, llvm::ArrayRef<Val> indices);
  /// Whether each run of `count` elements of a view is a run of its source.
  bool keepsRuns(mlir::Operation *view, int64_t count) const;

  Val compute(mlir::OpResult value, llvm::ArrayRef<Val> indices);
  Val computeScalar(mlir::OpResult value, Operands getOperand);
  Val computeConstant(mlir::OpResult value, llvm::ArrayRef<Val> indices);
  Val computeConcat(mlir::ValueRange inputs, unsigned dim, Vals indices);
  Val computePad(mlir::tensor::PadOp op, llvm::ArrayRef<Val> indices);
  Val computeInsertion(mlir::tensor::InsertSliceOp op,
                       llvm::ArrayRef<Val> indices);
  Val computeScatter(mlir::tensor::ScatterOp op, llvm::ArrayRef<Val> indices);
  Vals computeDequantize(DequantizeOp op, llvm::ArrayRef<Val> indices,
                         int64_t count);

  Val computeLinalg(mlir::OpResult value, llvm::ArrayRef<Val> indices);
  Val getLinalgOperand(mlir::OpOperand &operand, llvm::ArrayRef<Val> loops);

  Vals reduce(mlir::linalg::LinalgOp op, llvm::ArrayRef<unsigned> dims,
              Vals loops, llvm::ArrayRef<Val> accumulators);
  Val computeContraction(const Contraction &contraction,
                         llvm::ArrayRef<Val> indices);

  struct Known {
    mlir::Value value;
    Vals indices;
    Val element;
  };

  KernelBuilder &kernel;
  Emitter &e;
  Addressing addressing;
  const Shapes &shapes;
  const Storage &storage;
  HostMode mode;
  llvm::DenseMap<mlir::Value, Lookup> bound;
  llvm::DenseSet<mlir::Value> single;
  std::vector<Vals> runs;
  std::vector<Known> known;
};

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_EVALUATOR_H
