//===- SliceDecoder.h - A row's slice, as an engine's operands --*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SLICEDECODER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SLICEDECODER_H

#include "WordEmitter.h"

namespace bquant {

/// Positions count from the start of the slice.
class SliceDecoder {
public:
  SliceDecoder(Emitter &e, const Geometry &geometry, WordEmitter words);

  /// The word of engine operands that starts at `position`: codes if scales are
  /// applied by segment, else weights.
  Val getOperands(int64_t position);
  /// f32; null if the format has none.
  Val getScale(int64_t position);
  Val getOffset(int64_t position);

private:
  Val getCodeWord(int64_t position);
  /// What a biased byte holds beyond its code: the bias and any zero point.
  Val getBias(int64_t position);
  Val getFloatCode(int64_t position);
  /// Two codes, as a vector of f16 or bf16.
  Val getHalfCodes(int64_t position, mlir::Type type);
  Val getNarrowFloatCodes(int64_t position);
  Val getHalfWeights(int64_t position, mlir::Type type);

  Emitter &e;
  const Geometry &geometry;
  const DecodePlan &plan;
  WordEmitter words;
  bool packsWeights;
  llvm::DenseMap<int64_t, Val> operands;
  /// By segment; see `Geometry::splitsScales`.
  llvm::DenseMap<int64_t, std::pair<Val, Val>> scaleParts;
};

/// A decoder for slice number `part` of each of the periods that `rows` locate,
/// plane by plane.
std::vector<SliceDecoder>
decodeSlices(Emitter &e, const Geometry &geometry, Val part, Val servedPart,
             llvm::ArrayRef<llvm::SmallVector<WordSource, 2>> rows, Ptr tables);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_SLICEDECODER_H
