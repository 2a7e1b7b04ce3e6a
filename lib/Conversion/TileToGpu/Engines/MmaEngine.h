//===- MmaEngine.h - What the engines of mma.sync share ---------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_MMAENGINE_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_MMAENGINE_H

#include "GpuEngine.h"

namespace bquant {

class MmaEngine : public SliceEngine {
public:
  using SliceEngine::SliceEngine;

  llvm::Expected<Arithmetic>
  getArithmetic(const Product &product) const override {
    return isInteger() ? getIntegerArithmetic(product)
                       : getHalfArithmetic(product, InexactWeights::ScaleFirst);
  }

  Aptitude rate(const SearchGoal &goal) const override {
    return isInteger() && goal.sizes.columns == 1 ? Aptitude::Poor
                                                  : Aptitude::Fit;
  }

protected:
  bool isInteger() const { return kind == EngineKind::MmaInt8; }
};

/// For few columns: each lane decodes its own words of a fragment.
class NarrowMmaEngine : public MmaEngine {
public:
  using MmaEngine::MmaEngine;

  void checkTile(const Geometry &geometry, Rules &rules) const override;
  SearchSpace propose(const SearchGoal &goal) const override;

protected:
  /// With `columns` in each instruction.
  static SliceCost estimateSteps(const Geometry &geometry, double columns);

  /// Multiplies two words of each of two rows by two words of `unit`.
  static Vals multiplyStep(Slice &slice, size_t firstRow, UnitReader &unit,
                           int64_t position, int64_t column,
                           llvm::ArrayRef<Val> sums);
};

MmaInput getMmaInput(const Geometry &geometry);

/// The rule of all engines whose lanes hold two rows of each fragment.
void requireRowPairs(const Geometry &geometry, Rules &rules);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_MMAENGINE_H
