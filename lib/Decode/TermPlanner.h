//===- TermPlanner.h - Terms at indices that are known ----------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_TERMPLANNER_H
#define BQUANT_LIB_DECODE_TERMPLANNER_H

#include "BitGather.h"
#include "bquant/Format/Format.h"

namespace bquant {

/// A block of a period, and an element or a group of that block.
struct Site {
  int64_t block = 0;
  int64_t index = 0;
};

/// The branch of a piecewise term that holds at `index`, or the term itself.
const Term &resolve(const Term &term, int64_t index);

/// Adds operations that compute one value of a term to a word.
class TermPlanner {
public:
  TermPlanner(const Format &format, WordProgram &program,
              unsigned tableCopies = 1)
      : format(format), program(program), tableCopies(tableCopies) {}

  /// An i32, or an f32 if the term is a float.
  Word getValue(const Term &term, Site site);
  Word getFloat(const Term &term, Site site);
  /// The entry of `view` in the row that `lookup` chooses.
  Word getEntry(const Term &lookup, Site site, TableView view);
  /// Two values of a `lookup` whose row is a run of bits, as bf16.
  Word getPair(const Term &lookup, Site low, Site high);
  /// Adds the move of one bit of a non-negative integer term, unless that bit
  /// is always zero.
  void moveBit(const Term &term, Site site, int64_t bit, int to,
               llvm::SmallVectorImpl<BitMove> &moves);

  /// Gives `view` its copies, and returns the byte of an entry that this lane
  /// reads.
  Word chooseCopy(TableView &view);

  const Format &format;
  WordProgram &program;
  /// Of the views that are yet to be made.
  unsigned tableCopies;

private:
  Word getShifted(const Term &term, Site site, int bits, Word others);
};

} // namespace bquant

#endif // BQUANT_LIB_DECODE_TERMPLANNER_H
