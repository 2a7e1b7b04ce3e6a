//===- CostModelTest.cpp - What the cost model must rank rightly ----------===//

#include "bquant/Schedule/CostModel.h"

#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Schedule/GeometryCache.h"
#include "bquant/Schedule/ScheduleChoice.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

using namespace bquant;
using namespace mlir;

namespace {

struct Problem {
  StringRef format = "q4_0";
  int64_t rows = 16896, depth = 4096, columns = 1;
  /// Those of the schedule that are given; the search finds the others.
  StringRef fields = "max_columns = 4096";
};

struct Estimate {
  Schedule schedule;
  double cycles = 0;
  int64_t steps = 0;
};

} // namespace

static constexpr StringLiteral kSource = R"mlir(
  !w = !bquant.tensor<{1}x{2}, {0}>
  !x = tensor<{3}x{2}xf32>
  !q = !bquant.tensor<{3}x{2}, q8>
  !y = tensor<{3}x{1}xf32>
  func.func @f(%w: !w, %x: !x) -> !y {{
    %q = bquant.quantize %x : !x to !q
    %y = bquant.matmul %w, %q {{bquant.schedule = #bquant.schedule<{4}>}
        : !w, !q -> !y
    return %y : !y
  })mlir";

/// On an H100, which has 132 SMs.
static Estimate estimate(const Problem &problem) {
  static ToolContext tool;
  const Target &target = llvm::cantFail(lookupTarget("sm_90"));
  auto source = parseSourceString<ModuleOp>(
      llvm::formatv(kSource.data(), problem.format, problem.rows, problem.depth,
                    problem.columns, problem.fields)
          .str(),
      &tool.context);
  OwningOpRef<ModuleOp> module = formDispatches(*lowerToLinalg(*source, {}));
  Estimate result;
  auto visit = [&](const Product &product) {
    FailureOr<Schedules> all =
        chooseSchedules(product, target, getSchedules(product.op), {});
    if (failed(all))
      return failure();
    GeometryCache cache(product, target);
    Geometry geometry = llvm::cantFail(Geometry::get(cache, all->back()));
    TypicalSizes sizes(product, problem.columns);
    result = {geometry.schedule, estimateCycles(geometry, sizes),
              estimateSteps(geometry, sizes)};
    return success();
  };
  EXPECT_TRUE(succeeded(
      forEachProduct(*module->getOps<func::FuncOp>().begin(), visit)));
  return result;
}

TEST(CostModel, CountsTheStagesOfTheBusiestBlock) {
  StringRef fields =
      "tile_rows = 16, tile_depth = 1024, split_depth = 1, blocks_per_sm = 1";
  // 128 rows for each SM are 8 tiles of 4 chunks. One more row is a ninth tile.
  EXPECT_EQ(estimate({.rows = int64_t{132} * 128, .fields = fields}).steps, 32);
  EXPECT_EQ(estimate({.rows = int64_t{132} * 128 + 1, .fields = fields}).steps,
            36);
}

TEST(CostModel, ChargesALargeMatrixForItsBytes) {
  double base = estimate({.rows = 131072}).cycles;
  EXPECT_NEAR(estimate({.rows = 262144}).cycles / base, 2, 0.1);
  // Their blocks have 34 and 18 bytes.
  EXPECT_NEAR(estimate({.format = "q8_0", .rows = 131072}).cycles / base,
              34.0 / 18, 0.15);
}

TEST(CostModel, ChargesASmallMatrixMostlyForStarting) {
  EXPECT_LT(estimate({.rows = 256}).cycles / estimate({.rows = 128}).cycles,
            1.2);
}

TEST(CostModel, SeesThatOneStageCannotOverlapCopyingWithWork) {
  EXPECT_GT(
      estimate({.fields = "tile_rows = 16, tile_depth = 1024, stages = 1"})
          .cycles,
      1.3 *
          estimate({.fields = "tile_rows = 16, tile_depth = 1024, stages = 8"})
              .cycles);
}

TEST(CostModel, PrefersTensorCoresForSeveralColumns) {
  EXPECT_LT(estimate({.columns = 8, .fields = "engine = mma_int8"}).cycles,
            estimate({.columns = 8, .fields = "engine = dp4a"}).cycles);
  EXPECT_EQ(estimate({.columns = 8}).schedule.engine, EngineKind::MmaInt8);
}

TEST(CostModel, SplitsKOnlyIfRowsCannotFillTheCard) {
  EXPECT_GT(estimate({.rows = 64, .depth = 131072}).schedule.splitDepth, 1);
  EXPECT_EQ(estimate({}).schedule.splitDepth, 1);
}

TEST(CostModel, DividesALastWaveThatWouldLeaveTheCardIdle) {
  // 33 tiles would occupy a quarter of the SMs, and 132 all.
  auto time = [](int64_t tiles) {
    return estimate({.rows = 128 * tiles,
                     .depth = 16384,
                     .columns = 64,
                     .fields = "tile_rows = 128, tile_columns = 64, warps = 8, "
                               "distribution = waves"})
        .cycles;
  };
  EXPECT_NEAR(time(33) / time(132), 0.3, 0.07);
}
