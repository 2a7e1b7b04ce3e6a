//===- Tuner.h - Finds fast schedules by timing them ------------*- C++ -*-===//

#ifndef BQUANT_TUNER_TUNER_H
#define BQUANT_TUNER_TUNER_H

#include "bquant/Runner/Card.h"
#include "bquant/Schedule/TuningFile.h"
#include "mlir/IR/BuiltinOps.h"
#include <chrono>

namespace bquant {

/// One product of a function, at one set of sizes.
struct TuningTask {
  /// The function alone, at stage 2, with its target.
  mlir::ModuleOp module;
  /// The product's place among those of the function.
  unsigned product = 0;
  NamedSizes sizes;
};

/// One schedule that was tried.
struct Trial {
  const TuningKey &key;
  Schedule schedule;
  /// Zero unless it compiled and gave the right result; else see `problem`.
  double time = 0;
  std::string problem;
};

struct TunerOptions {
  /// No candidate is started after this, but the default is always timed.
  std::chrono::steady_clock::time_point deadline;
  TimingOptions timing;
  /// What earlier searches found. A search goes on from there.
  const TuningFile *known = nullptr;
  /// Whether to search for a product; asked once, before anything is timed.
  llvm::function_ref<bool(const TuningKey &)> wants;
  llvm::function_ref<void(const Trial &)> onTrial;
  /// Called with each schedule that is the fastest so far.
  llvm::function_ref<llvm::Error(const TuningKey &, const TuningResult &)>
      onGain;
};

/// The products of the function in `module`, which is at stage 2.
mlir::FailureOr<unsigned> countProducts(mlir::ModuleOp module);

/// Climbs from the default schedule to faster neighbours until none is faster
/// or time is up.
llvm::Error tune(const TuningTask &task, Card &card,
                 const TunerOptions &options);

} // namespace bquant

#endif // BQUANT_TUNER_TUNER_H
