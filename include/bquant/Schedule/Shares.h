//===- Shares.h - How a team divides the card -------------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_SHARES_H
#define BQUANT_SCHEDULE_SHARES_H

#include "bquant/Schedule/Geometry.h"

namespace bquant {

/// Before there are schedules: about the SMs that each product should have.
llvm::SmallVector<int64_t> guessShares(llvm::ArrayRef<Product> team,
                                       const Target &target);

/// The SMs with which all end at about the same time. Empty if their blocks are
/// too different for one kernel.
llvm::SmallVector<int64_t> divideCard(llvm::ArrayRef<Geometry> team,
                                      int64_t columns);

} // namespace bquant

#endif // BQUANT_SCHEDULE_SHARES_H
