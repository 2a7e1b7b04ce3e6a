//===- Verify.h - Results against their reference ---------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_VERIFY_H
#define BQUANT_RUNNER_VERIFY_H

#include "bquant/Pipeline/Compiler.h"
#include "bquant/Runner/Operands.h"

namespace bquant {

struct Tolerance {
  /// The most squared error, over the reference's sum of squares.
  double squaredError = 0;
  /// If either is set, each element must be within
  /// `absolute + relative * |reference|`, in place of the limit above.
  std::optional<double> relative, absolute;
};

/// The limit for the narrowest float type that `function` multiplies or gives.
Tolerance getDefaultTolerance(mlir::ModuleOp module, llvm::StringRef function);

struct Verdict {
  bool passed = true;
  /// One line: the error, the limit and the worst element.
  std::string summary;
  /// Of one float result: its squared error over the sum of squares.
  double error = 0;
};

/// What the results of one call should be. It can check any number of runs.
class Reference {
public:
  /// Runs `host`, which is `options.function` of `module` compiled with
  /// `HostMode::Reference`. Of each dense result it computes `samples` evenly
  /// spread items (a row of weights times a few columns), or all for zero.
  static llvm::Expected<Reference>
  compute(mlir::ModuleOp module, const CompileOptions &options,
          const HostProgram &host, const Operands &operands, int64_t samples);

  /// Takes the first results from .npy files.
  static llvm::Expected<Reference> read(llvm::ArrayRef<std::string> paths,
                                        const Operands &operands);

  /// Floats must be within `tolerance` where sampled, and finite unless the
  /// reference has the same infinity. Planes and integers must be equal.
  Verdict check(const Operands &results, const Tolerance &tolerance) const;
  /// The same, result by result.
  llvm::SmallVector<Verdict> checkEach(const Operands &results,
                                       const Tolerance &tolerance) const;

private:
  struct Expectation {
    unsigned buffer = 0;
    /// F64 for floats, poisoned where it was not computed.
    Array values;
    /// For other types: `values` computed over zeros rather than poison. Where
    /// the two differ lies padding, which may hold anything.
    Array valuesOverZeros;
    bool isSampled = false;
    /// If set, stands in for the reference's sum of squares.
    std::optional<double> norm;
  };

  std::vector<Expectation> expectations;
};

/// If so, only a reference without samples can tell whether it is right.
bool hasInfinity(const Operands &results);

inline constexpr int64_t kDefaultSamples = 4096;

} // namespace bquant

#endif // BQUANT_RUNNER_VERIFY_H
