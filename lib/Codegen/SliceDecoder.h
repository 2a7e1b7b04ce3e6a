//===- SliceDecoder.h - Runs a plan on one row ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_CODEGEN_SLICEDECODER_H
#define BQUANT_LIB_CODEGEN_SLICEDECODER_H

#include "Geometry.h"

namespace bquant {

/// Where a thread's period of one plane starts in shared memory.
struct PeriodSource {
  Ptr start;
  /// If the row may end inside the period: its bytes from `start` on.
  std::optional<Val> validBytes;
};

/// Emits the operations of a slice as they are first asked for. Positions count
/// from the start of the slice.
class SliceDecoder {
public:
  SliceDecoder(Emitter &e, const Geometry &geometry, int64_t first,
               llvm::ArrayRef<PeriodSource> sources, Ptr tables);

  /// The word of engine operands that starts at `position`: codes if scales are
  /// applied by segment, else weights.
  Val getOperands(int64_t position);
  /// f32; null if the format has none.
  Val getScale(int64_t position);
  Val getOffset(int64_t position);

private:
  Val getResult(Word word);
  Val emit(const WordOp &op);
  Val getAlignedWord(unsigned plane, int64_t index);
  Val getPeriodWord(unsigned plane, int64_t index);
  Val decode(Encoding encoding, Val bits, unsigned width);

  Val getCodeWord(int64_t position);
  Val getFloatCode(int64_t position);
  /// Two codes, as a vector of f16 or bf16.
  Val getHalfCodes(int64_t position, mlir::Type type);
  Val getNarrowFloatCodes(int64_t position);
  Val getHalfWeights(int64_t position, mlir::Type type);

  Emitter &e;
  const Geometry &geometry;
  const Plan &plan;
  int64_t first;
  llvm::SmallVector<PeriodSource, 2> sources;
  Ptr tables;

  llvm::DenseMap<Word, Val> results;
  /// The words of each plane that the slice reads; null until loaded.
  std::map<std::pair<unsigned, int64_t>, Val> words;
  llvm::DenseMap<int64_t, Val> operands;
};

} // namespace bquant

#endif // BQUANT_LIB_CODEGEN_SLICEDECODER_H
