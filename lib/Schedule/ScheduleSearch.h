//===- ScheduleSearch.h - Completes a schedule ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_SCHEDULE_SCHEDULESEARCH_H
#define BQUANT_LIB_SCHEDULE_SCHEDULESEARCH_H

#include "bquant/Schedule/CostModel.h"

namespace bquant {

struct Choice {
  Schedule schedule;
  double cycles = 0;
};

/// The fastest schedule by the cost model among those that have the fields that
/// `given` sets. If there is none, the error says what stands in the way.
llvm::Expected<Choice> completeSchedule(GeometryCache &cache,
                                        const Schedule &given,
                                        const TypicalSizes &sizes);

} // namespace bquant

#endif // BQUANT_LIB_SCHEDULE_SCHEDULESEARCH_H
