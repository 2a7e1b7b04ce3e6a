//===- Load.h - What the cost models share ----------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SCHEDULE_LOAD_H
#define BQUANT_LIB_SCHEDULE_LOAD_H

#include "Rates.h"
#include "bquant/Schedule/CostModel.h"
#include <cmath>

namespace bquant {

/// What falls to the busiest block.
struct Load {
  Load(const Geometry &geometry, const TypicalSizes &sizes);

  Regime regime;
  /// Whether some of its sums go to a kernel that adds them up.
  bool hasTail = false;

  int64_t passes, rows, tiles, chunks, depth;
  /// In `depth`, counting those of a warp's lanes as one.
  int64_t slices;
  /// What is left of all that once the last wave is divided.
  double share = 1;
  /// By how much the average block has less to do, as a share.
  double spare = 0;
  /// Of weights, for all blocks of the SM.
  double bytes;
};

inline int64_t divideUp(int64_t lhs, int64_t rhs) {
  return llvm::divideCeilSigned(lhs, rhs);
}

inline double toDouble(int64_t value) { return static_cast<double>(value); }

/// A smooth maximum, since bounds never overlap perfectly.
inline double blend(double power, std::initializer_list<double> bounds) {
  // In units of the largest, so that no power overflows.
  double unit = std::max(std::max(bounds), 1.0), sum = 0;
  for (double bound : bounds)
    sum += std::pow(bound / unit, power);
  return unit * std::pow(sum, 1 / power);
}

/// As `estimateCycles`, for a schedule with `copy = lockstep`.
double estimateLockstep(const Geometry &geometry, const TypicalSizes &sizes,
                        const Load &load);

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_LOAD_H
