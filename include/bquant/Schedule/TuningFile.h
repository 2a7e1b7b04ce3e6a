//===- TuningFile.h - Schedules that were found by timing -------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_TUNINGFILE_H
#define BQUANT_SCHEDULE_TUNINGFILE_H

#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <map>

namespace bquant {

class Size;
struct Product;

/// What a schedule was tuned for.
struct TuningKey {
  std::string target;
  /// See `describeProduct`.
  std::string product;
  int64_t columns = 0;

  auto operator<=>(const TuningKey &) const = default;
};

struct TuningResult {
  /// Without `maxColumns`.
  Schedule schedule;
  /// For people: microseconds with it, and with the compiler's own choice.
  double time = 0;
  double defaultTime = 0;
};

using TuningFile = std::map<TuningKey, TuningResult>;

llvm::Expected<TuningFile> readTuningFile(llvm::StringRef path);
/// Replaces the file atomically.
llvm::Error writeTuningFile(llvm::StringRef path, const TuningFile &file);

/// Names what matters to a product's speed, such as "q4_K 4096x4096 by f32 as
/// q8". A format that equals no built-in one goes by a digest of its
/// definition. Tuning files store the text, so it must not change.
std::string describeProduct(const Product &product);

/// What `file` has for `product`, by rising `maxColumns`.
Schedules findTuned(const TuningFile &file, llvm::StringRef target,
                    const Product &product);

/// `defaults`, which cover all column counts, with `tuned` put in. Each serves
/// up to the columns it was tuned at, from where the one before it ends.
Schedules mergeTuned(Schedules defaults, const Schedules &tuned);

} // namespace bquant

#endif // BQUANT_SCHEDULE_TUNINGFILE_H
