//===- SliceCost.cpp - What a warp does for one slice ---------------------===//

#include "bquant/Schedule/SliceCost.h"

#include <cmath>

using namespace llvm;

namespace bquant {

/// Scaling a dot product reads more registers than can be read in a cycle.
static constexpr double kScalingShare = 2.6;
static constexpr double kLoadInstructions = 0.59;

/// The instructions that turn one decoded code into an operand.
static double getConversionCost(const Geometry &geometry) {
  OperandType operand = geometry.arithmetic.operand;
  Scaling scaling = geometry.arithmetic.scaling;
  if (geometry.arithmetic.scalesHalves())
    scaling = geometry.scalesHalves() ? Scaling::Exact : Scaling::Rounded;
  CodeKind kind = geometry.plan->kind;
  if (operand == OperandType::Int8 || kind == CodeKind::Float)
    return 0;
  if (geometry.splitsScales())
    return 2;
  bool isBytes = kind == CodeKind::BiasedBytes;
  if (operand == OperandType::F32 || scaling == Scaling::Rounded)
    return (isBytes ? 2 : 1) + (scaling == Scaling::Rounded ? 1.5 : 0);
  double multiplying = scaling == Scaling::Exact ? 0.5 : 0;
  // Large bytes reach bf16 by way of f32.
  if (isBytes)
    return multiplying +
           (operand == OperandType::BF16 && !geometry.plan->hasBytesBelow(128)
                ? 2.5
                : 1);
  if (geometry.plan->halfFactor != 1)
    return multiplying + 0.5;
  bool isLookedUp = kind == CodeKind::BF16Pair &&
                    geometry.getFormat().code.kind == Term::Kind::Lookup;
  return multiplying + (isLookedUp ? 0 : 0.25);
}

DecodedSliceCost::DecodedSliceCost(const Geometry &geometry) {
  const SliceFacts &facts = *geometry.sliceFacts;
  const PackedLayout &packed = geometry.packed;
  auto slice = static_cast<double>(geometry.schedule.slice);
  rows = static_cast<double>(geometry.getOwnRows());
  columns = static_cast<double>(geometry.schedule.tileColumns);
  words = slice * static_cast<double>(getBytes(packed.operand)) / 4;
  segments = slice / static_cast<double>(packed.segment);
  recordWords = slice / static_cast<double>(packed.recordSpan) *
                static_cast<double>(packed.getRecordWords());

  rowInstructions = facts.instructions + slice * getConversionCost(geometry);
  rowWavefronts = facts.lookupWavefronts;
  for (auto [tile, plane, loaded, fewest] :
       zip(geometry.planes, geometry.getFormat().planes, facts.loadedWords,
           facts.fewestLoads)) {
    double own = std::ceil(std::max(
        fewest,
        4 * loaded /
            static_cast<double>(std::max<int64_t>(tile.periodAlignment, 4))));
    if (tile.arrangement == PlaneTile::Arrangement::Columns) {
      // Each column is loaded for several rows, and permutes make words of
      // them.
      double cells = loaded * static_cast<double>(std::min(tile.wordColumns,
                                                           tile.periodColumns));
      own = cells /
            static_cast<double>(tile.loadedRows *
                                (tile.loadsMatrices
                                     ? std::min<int64_t>(tile.wordColumns, 8)
                                     : 1));
      rowInstructions +=
          tile.loadsMatrices
              ? loaded
              : std::max((cells - loaded) /
                             static_cast<double>(tile.loadedRows),
                         std::min(cells - loaded, 2 * loaded)) +
                    (plane.bits * tile.loadedRows < 8 ? 2 * loaded : 0);
    }
    rowInstructions +=
        kLoadInstructions * own + (tile.periodAlignment < 4 ? loaded + 2 : 0);
    if (geometry.product.depth.getKnownDivisor() % geometry.period != 0)
      rowInstructions += 5 * loaded;
    rowWavefronts += own * static_cast<double>(tile.wavefronts);
  }
  if (geometry.arithmetic.scaling == Scaling::BySegment)
    rowInstructions +=
        kScalingShare * segments * columns *
        ((geometry.traits.usesTensorCores ? 2 : 3) + packed.hasSums);
  loads = columns * (words + recordWords) / 4;
}

SliceCost DecodedSliceCost::getTotal() const {
  return {rows * rowInstructions + kLoadInstructions * loads + 8,
          otherWavefronts + (rows * rowWavefronts + loads * loadWavefronts),
          tensorCycles};
}

} // namespace bquant
