//===- ScaledEngine.h - What the engines of FP4 share -----------*- C++ -*-===//
//
// Nothing is decoded: tensor cores take the weights as they are stored.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDENGINE_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDENGINE_H

#include "GpuEngine.h"

namespace bquant {

template <typename Base>
class ScaledEngine : public Base {
public:
  explicit ScaledEngine(bool isAsynchronous)
      : Base(EngineKind::BlockScaled, {.usesTensorCores = true,
                                       .decodes = false,
                                       .holdsFragments = true,
                                       .isAsynchronous = isAsynchronous,
                                       .mostColumns = 128}) {}

  llvm::Expected<Arithmetic>
  getArithmetic(const Product &product) const override {
    return getBlockScaledArithmetic(product);
  }

  void checkTarget(const Target &target, Rules &rules) const override {
    rules.require(target.blockScaledMma != BlockScaledMma::None,
                  target.name + " has no block-scaled instructions");
  }

  void checkTile(const Geometry &geometry, Rules &rules) const override {
    const Schedule &schedule = geometry.schedule;
    int64_t slice = getSlice(geometry.product);
    rules.require(
        schedule.depthLanes == 1 && schedule.tileRows == ScaleAtom::kRows &&
            schedule.slice == slice,
        "block_scaled needs depth_lanes = 1, tile_rows = 128 and slice = " +
            llvm::Twine(slice));
    rules.requireMultiple("tile_columns", schedule.tileColumns, 8);
  }

  llvm::Error planOperands(Geometry &geometry, GeometryCache &) const override {
    static const DecodePlan kNoPlan;
    static const SliceFacts kNoFacts;
    const Schedule &schedule = geometry.schedule;
    geometry.plan = &kNoPlan;
    geometry.sliceFacts = &kNoFacts;
    geometry.rowOrder.clear();
    geometry.packed = {.operand = OperandType::E2M1,
                       .columns = schedule.tileColumns,
                       .period = schedule.slice,
                       .span = schedule.slice,
                       .segment = geometry.getFormat().block};
    return llvm::Error::success();
  }

  int64_t estimateRegisters(const Geometry &geometry) const override {
    return 48 + geometry.getSumCount();
  }

  Aptitude rate(const SearchGoal &goal) const override {
    return goal.target.blockScaledMma == BlockScaledMma::None
               ? Aptitude::Poor
               : Aptitude::Native;
  }

  SearchSpace propose(const SearchGoal &goal) const override {
    SearchSpace space = proposeWideTiles(goal, /*depthLanes=*/1);
    space.tileRows = ScaleAtom::kRows;
    space.slice = getSlice(goal.product);
    return space;
  }

protected:
  /// The instructions of 16 rows and 8 columns that a warp's slice amounts to.
  static double countProducts(const Geometry &geometry) {
    return static_cast<double>(geometry.schedule.slice) / 64 *
           static_cast<double>(geometry.getOwnRows() *
                               geometry.schedule.tileColumns) /
           4;
  }

private:
  /// One word of scales deep.
  static int64_t getSlice(const Product &product) {
    return ScaleAtom::kScales * product.weights.front().format->block;
  }
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDENGINE_H
