//===- Operands.h - The data of one call ------------------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_OPERANDS_H
#define BQUANT_RUNNER_OPERANDS_H

#include "bquant/Dialect/BQuant/IR/Types.h"
#include "bquant/Runner/Array.h"
#include "mlir/IR/BuiltinOps.h"
#include <map>

namespace bquant {

class Checkpoint;

/// One buffer of a `Function`, at known sizes.
struct Operand : Array {
  Buffer buffer;
  /// The tensor that it is a plane of; null for a dense one.
  QuantizedTensorType quantized;
  /// Whether its values choose experts or rows.
  bool holdsIds = false;
  /// Whether they say where a `tensor.scatter` writes, and so must all differ.
  bool holdsPlaces = false;

  /// The sizes, in elements, of the tensor that it is or is a plane of. A
  /// dynamic number of rows in a tiled layout is rounded up to whole tiles.
  Extents getTensorShape() const;

  /// Fails unless `array`, which messages call `origin`, can stand for it.
  llvm::Error checkData(const Array &array, const std::string &origin) const;
};

/// They suit every program that is compiled from one function with one
/// `CompileOptions::shape`, whatever its target and schedules.
struct Operands {
  /// By symbol position.
  std::vector<int64_t> sizes;
  /// As `Function::buffers`. Results have data only after a run.
  std::vector<Operand> buffers;
};

/// Values of sizes, by name.
using NamedSizes = std::map<std::string, int64_t>;

/// Reads lists such as "M=128,N=1,8" into every combination of their values.
/// Lists add to each other, until one repeats a name and so starts anew. There
/// is always at least one combination.
llvm::Expected<std::vector<NamedSizes>>
parseSizeSweep(llvm::ArrayRef<std::string> lists);

/// Such as "M=128,N=8".
std::string formatSizes(const Function &function,
                        llvm::ArrayRef<int64_t> sizes);

enum class Distribution : uint8_t {
  /// All codes, under finite scales that keep results within f16's range.
  General,
  /// As the GPU MODE contests: code bytes 0 to 3, and scales 0, 1 or 2.
  Contest,
};

/// Names of a checkpoint's tensors, and the tensors to read in their place.
using TensorRenames = std::map<std::string, std::string>;

/// Where arguments come from: the checkpoint if they name one of its tensors,
/// else the next input, else the seed.
struct OperandSources {
  /// Names that the function lacks are ignored. A size that is neither here nor
  /// implied by the data is 1; such a stride is the least multiple of 16 bytes.
  NamedSizes sizes;
  const Checkpoint *checkpoint = nullptr;
  /// Paths of .npy files.
  std::vector<std::string> inputs;
  uint64_t seed = 0;
  Distribution distribution = Distribution::General;
  TensorRenames renames;
};

/// Makes the arguments of `function`, which was compiled from `module`.
/// `previous` may be what the same function and sources gave at other sizes;
/// its quantized arguments are shared where their shapes are the same.
llvm::Expected<Operands> bindOperands(mlir::ModuleOp module,
                                      const Function &function,
                                      const OperandSources &sources,
                                      const Operands *previous = nullptr);

/// A copy of `operands` whose results are allocated and poisoned.
llvm::Expected<Operands> withFreshResults(Operands operands);

} // namespace bquant

#endif // BQUANT_RUNNER_OPERANDS_H
