//===- WordEmitter.h - Runs a word program on one row -----------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_WORDEMITTER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_WORDEMITTER_H

#include "bquant/Schedule/Geometry.h"
#include "bquant/Schedule/PlaneTile.h"

namespace bquant {

/// Where a program's words of one source start in shared memory.
struct WordSource {
  /// Its displacement is a multiple of 16.
  Ptr start;
  int64_t alignment = 16;
  /// If the row may end among the words: its bytes from `start` on.
  std::optional<Val> validBytes;
  /// The bytes from `start` to word 0: whole words.
  Val distance = 0;

  /// Cells that lie a column apart, not side by side.
  struct Columns {
    const PlaneTile *tile = nullptr;
    /// Of a cell.
    int64_t bits;
    /// What one load takes of a column, and the cell's bit in that: a constant
    /// and, in a single byte, a variable.
    int64_t loadedBytes, first;
    Val shift;
    /// To load matrices: the `start` of the warp's first row in the lane that
    /// this one gives addresses for, plus the columns to its half of a word.
    Ptr served;
  };
  std::optional<Columns> columns;
  /// That lane's `distance`. Absent where lanes may have parted.
  std::optional<Val> servedDistance;
};

/// Emits the operations behind `results` as they are first asked for.
class WordEmitter {
public:
  WordEmitter(Emitter &e, const Target &target, const DecodePlan &plan,
              llvm::ArrayRef<Word> results, llvm::ArrayRef<WordSource> sources,
              Ptr tables);

  Val get(Word word);

  /// For a shared slice.
  Vals parameters, inputs;

private:
  Val emit(const WordOp &op);
  Val getAlignedWord(unsigned source, int64_t index);
  Val collectBytes(const WordSource &source, int64_t index, int64_t place);
  Val collectWord(const WordSource &source, int64_t index);
  Val getSourceWord(unsigned source, int64_t index);
  Val decode(Encoding encoding, Val bits, unsigned width);

  Emitter &e;
  const Target &target;
  const DecodePlan &plan;
  llvm::SmallVector<WordSource, 2> sources;
  Ptr tables;

  llvm::DenseMap<Word, Val> values;
  /// The words of each source that the results read; null until loaded.
  std::map<std::pair<unsigned, int64_t>, Val> words;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_WORDEMITTER_H
