//===- GeometryRules.h - Why a schedule cannot run --------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_GEOMETRYRULES_H
#define BQUANT_SCHEDULE_GEOMETRYRULES_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

/// Keeps the first rule that does not hold.
class Rules {
public:
  /// Each returns whether all have held so far.
  bool require(bool holds, const llvm::Twine &rule);
  bool requireMultiple(llvm::StringRef field, int64_t value, int64_t divisor);
  bool requireAtMost(const llvm::Twine &what, int64_t value, int64_t most);

  llvm::Error takeError(std::errc code = std::errc::invalid_argument) const;

private:
  std::string broken;
};

// Each names the first rule that does not hold. Each needs more of the geometry
// than the one before.

/// The schedule's fields, and the target's instructions.
llvm::Error checkLimits(const Geometry &geometry);
/// Whether a tile divides among warps and lanes as its engine needs.
llvm::Error checkDistribution(const Geometry &geometry);
/// Whether the format's groups and tables suit the schedule.
llvm::Error checkPlan(const Geometry &geometry);
/// Threads, registers, shared memory and tensor memory.
llvm::Error checkResources(const Geometry &geometry);

} // namespace bquant

#endif // BQUANT_SCHEDULE_GEOMETRYRULES_H
