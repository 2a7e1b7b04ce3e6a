//===- CostModel.h - About how long a schedule takes ------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_COSTMODEL_H
#define BQUANT_SCHEDULE_COSTMODEL_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

/// A product's sizes, with typical values for those that are dynamic.
struct TypicalSizes {
  /// `columns` counts as `Schedule::maxColumns` does.
  TypicalSizes(const Product &product, int64_t columns, int64_t share = 0);

  int64_t getSms(const Target &target) const {
    return share ? share : target.typicalSmCount;
  }

  /// The columns that meet one matrix, on average.
  int64_t getMatrixColumns() const {
    return experts ? llvm::divideCeilSigned(columns, experts) : columns;
  }

  /// The tiles of `width` columns that all experts fill, if slots choose them
  /// at random.
  int64_t countExpertJobs(int64_t width) const;

  int64_t rows, depth, batches, experts, columns;
  /// As in `Variant`.
  int64_t share;
};

/// The stages of weights that the busiest block reads.
int64_t estimateSteps(const Geometry &geometry, const TypicalSizes &sizes);
/// The chunks that a block gets through in the time that it costs to divide the
/// last wave; at least 1.
int64_t estimateChunksOfTail(const Geometry &geometry);
/// In cycles of an SM. Good for ranking schedules, not for predicting times.
double estimateCycles(const Geometry &geometry, const TypicalSizes &sizes);

} // namespace bquant

#endif // BQUANT_SCHEDULE_COSTMODEL_H
