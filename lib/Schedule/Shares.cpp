//===- Shares.cpp - How a team divides the card ---------------------------===//

#include "bquant/Schedule/Shares.h"

#include "bquant/Schedule/CostModel.h"

using namespace mlir;

namespace bquant {

SmallVector<int64_t> guessShares(ArrayRef<Product> team, const Target &target) {
  // What multiplying a weight costs, in bits that could be fetched instead.
  constexpr double kWorkBits = 4;
  SmallVector<double> loads;
  for (const Product &product : team) {
    TypicalSizes sizes(product, 1);
    const Format &format = *product.weights.front().format;
    double bits = 8 * static_cast<double>(format.getBlockBytes()) /
                  static_cast<double>(format.block);
    loads.push_back((bits + kWorkBits) *
                    static_cast<double>(std::ssize(product.weights) *
                                        sizes.rows * sizes.batches));
  }
  double each =
      static_cast<double>(target.typicalSmCount) / llvm::sum_of(loads);
  return llvm::map_to_vector(loads, [&](double load) {
    return std::max<int64_t>(std::llround(load * each), 1);
  });
}

SmallVector<int64_t> divideCard(ArrayRef<Geometry> team, int64_t columns) {
  auto describeBlock = [](const Geometry &it) {
    return std::tuple(it.threads, it.residentBlocks, it.schedule.blocksPerSm,
                      it.raisesRegisters);
  };
  int64_t spare = team.front().target.typicalSmCount - std::ssize(team);
  if (team.size() < 2 || spare < 1 ||
      !llvm::all_equal(llvm::map_range(team, describeBlock)))
    return {};
  SmallVector<int64_t> shares(team.size(), 1);
  auto estimate = [&](size_t i) {
    return estimateCycles(team[i], {team[i].product, columns, shares[i]});
  };
  SmallVector<double> cycles =
      llvm::map_to_vector(llvm::seq(team.size()), estimate);
  for (; spare > 0; --spare) {
    size_t slowest = llvm::max_element(cycles) - cycles.begin();
    ++shares[slowest];
    cycles[slowest] = estimate(slowest);
  }
  return shares;
}

} // namespace bquant
