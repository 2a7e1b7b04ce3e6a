//===- ScaledSlice.h - A slice for block-scaled instructions ----*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDSLICE_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDSLICE_H

#include "bquant/Emit/BlockScaled.h"
#include "bquant/Schedule/Geometry.h"

namespace bquant {

/// One word of scales deep, in a stage of weights and a unit of activations.
/// That is one step of the instructions, or two.
struct ScaledSlice {
  static constexpr int64_t kStepDepth = 64;
  /// The instructions take e4m3 scales without a sign, so a negative scale's
  /// sign moves to its codes. These are the sign bits in a word of each.
  static constexpr uint32_t kScaleSigns = 0x80808080, kCodeSigns = 0x88888888;

  bool hasSignedScales() const { return !getScaleChoice(0).isE8M0; }
  /// What to XOR into the words of codes under one `byte` of `scales`.
  static Val getFlips(Val scales, Val byte) {
    return ((scales >> (byte * 8 + 7)) & 1) * kCodeSigns;
  }

  BlockScaledPlanes getPlanes() const {
    return BlockScaledPlanes(geometry.getFormat());
  }
  int64_t getSteps() const { return geometry.schedule.slice / kStepDepth; }
  ScaleChoice getScaleChoice(int64_t step) const {
    return {getSteps() == 2, 2 * step};
  }

  /// The tiles of one step, and the atom that goes with all steps.
  Ptr getCodes(int64_t stream, int64_t step) const {
    return locate(getPlanes().codes, stream, step * kStepDepth / 2);
  }
  Ptr getOperands(int64_t step) const {
    return unit + geometry.packed.getOperandOffset(step * kStepDepth, 0, 0);
  }
  Ptr getScales(int64_t stream) const {
    return locate(getPlanes().scales, stream, 0);
  }

  const Geometry &geometry;
  Ptr stage;
  /// Its place in the stage.
  Val index;
  Ptr unit;

private:
  Ptr locate(unsigned plane, int64_t stream, int64_t byte) const {
    const PlaneTile &tile = geometry.planes[plane];
    return stage + index * tile.getOffset(0, tile.periodBytes) +
           tile.getOffset(0, byte) +
           (tile.offset + stream * ScaleAtom::kRows * tile.pitch);
  }
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SCALEDSLICE_H
