//===- Candidates.h - Compiles a product under many schedules ---*- C++ -*-===//

#ifndef BQUANT_LIB_TUNER_CANDIDATES_H
#define BQUANT_LIB_TUNER_CANDIDATES_H

#include "bquant/Dialect/BQuant/Analysis/Product.h"
#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "bquant/Tuner/Tuner.h"
#include "llvm/Support/ThreadPool.h"

namespace bquant {

struct Candidate {
  /// Empty if it did not compile.
  std::optional<Program> program;
  std::string diagnostics;
};

/// Calls `visit` with the task's product, which is valid only for that long.
mlir::LogicalResult
visitProduct(const TuningTask &task,
             llvm::function_ref<mlir::LogicalResult(const Product &)> visit);

class CandidateCompiler {
public:
  ~CandidateCompiler() { isCancelled = true; }

  /// Starts compiling the task's function, with nothing for its product but
  /// `schedule`.
  std::shared_future<Candidate> start(const TuningTask &task,
                                      const Schedule &schedule);

private:
  std::atomic<bool> isCancelled = false;
  llvm::DefaultThreadPool pool;
};

} // namespace bquant

#endif // BQUANT_LIB_TUNER_CANDIDATES_H
