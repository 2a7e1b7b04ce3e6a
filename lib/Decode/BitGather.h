//===- BitGather.h - Moving scattered bits into one word --------*- C++ -*-===//

#ifndef BQUANT_LIB_DECODE_BITGATHER_H
#define BQUANT_LIB_DECODE_BITGATHER_H

#include "bquant/Decode/WordProgram.h"

namespace bquant {

/// A string of bits: a plane from the start of a period on, or one result.
struct BitSource {
  bool isPlane = false;
  /// The plane's number, or a `Word`.
  uint32_t id = 0;

  auto operator<=>(const BitSource &) const = default;
};

struct BitMove {
  BitSource source;
  int64_t from = 0;
  int to = 0;
};

/// `others` with the moved bits, where it must have zeros. Bits that travel
/// equally far share a shift, and a few close ones are spread by one
/// multiplication.
Word gatherBits(WordProgram &program, llvm::ArrayRef<BitMove> moves,
                std::optional<Word> others = {});

/// A word with the moved bits, whose other bits may be anything.
Word gatherBitsLoosely(WordProgram &program, llvm::ArrayRef<BitMove> moves);

} // namespace bquant

#endif // BQUANT_LIB_DECODE_BITGATHER_H
