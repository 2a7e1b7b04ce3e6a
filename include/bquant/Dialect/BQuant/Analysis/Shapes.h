//===- Shapes.h - The sizes of a function's tensors -------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_ANALYSIS_SHAPES_H
#define BQUANT_DIALECT_BQUANT_ANALYSIS_SHAPES_H

#include "bquant/Runtime/Program.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace bquant {

using Shape = llvm::SmallVector<Size, 4>;

/// The most elements along one dimension, and the most batches of a product.
inline constexpr int64_t kMaxDimension = INT32_MAX;

/// The most terms of a size; sharing lets a few ops write an endless one.
inline constexpr int64_t kMaxSizeTerms = 256;

Size getVolume(llvm::ArrayRef<Size> shape);
/// `volume / divisor`, if each factor of the divisor is one of the volume's.
std::optional<Size> divideVolume(const Size &volume, const Size &divisor);
bool isSameVolume(const Size &lhs, const Size &rhs);

/// An argument's or result's `bquant.name`, or else one made from its position.
std::string getArgumentName(mlir::func::FuncOp function, unsigned position);
std::string getResultName(mlir::func::FuncOp function, unsigned position);

/// Every shape in a function, in terms of its dynamic sizes. A dimension
/// without a name gets a size of its own only if no op ties it to another.
class Shapes {
public:
  static mlir::FailureOr<Shapes> infer(mlir::func::FuncOp function);

  const Shape &get(mlir::Value tensor) const { return shapes.at(tensor); }
  /// The trips of each loop of a `linalg` op.
  const Shape &getLoops(mlir::Operation *op) const { return loops.at(op); }
  /// The value of an index, or of a condition, that a short expression gives
  /// at launch.
  std::optional<Size> getIndex(mlir::OpFoldResult index) const;
  /// `size`, written so that `getKnownDivisor` sees its whole blocks.
  Size exposeBlocks(const Size &size) const;
  /// The size as people write it, for messages.
  std::string describe(const Size &size) const;

  /// Adds a dynamic size, under `name` if that is free.
  Size addSymbol(const llvm::Twine &name);
  /// Checks `condition` at launch, or now if it is known.
  mlir::LogicalResult require(mlir::Location loc, const Size &condition,
                              const llvm::Twine &message);

  const std::vector<std::string> &getNames() const { return names; }
  const std::vector<Requirement> &getRequirements() const {
    return requirements;
  }

private:
  friend class ShapeInference;

  llvm::DenseMap<mlir::Value, Shape> shapes;
  llvm::DenseMap<mlir::Operation *, Shape> loops;
  std::vector<std::string> names;
  /// For each dynamic size, a number that must divide it.
  std::vector<int64_t> divisors;
  std::vector<Requirement> requirements;
  /// How far `getIndex` follows arithmetic.
  int64_t mostTerms = kMaxSizeTerms;
};

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_ANALYSIS_SHAPES_H
