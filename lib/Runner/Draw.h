//===- Draw.h - Random operands ---------------------------------*- C++ -*-===//

#ifndef BQUANT_LIB_RUNNER_DRAW_H
#define BQUANT_LIB_RUNNER_DRAW_H

#include "bquant/Runner/Operands.h"

namespace bquant {

/// A few blocks to build a large tensor from: the bytes of each plane.
using BlockPool = std::vector<std::vector<uint8_t>>;

/// Draws `blocks` blocks. Fails if next to none of `format`'s are finite.
llvm::Expected<BlockPool> drawBlocks(const Format &format, int64_t blocks,
                                     Distribution distribution, uint64_t seed);

/// Allocates and draws the arguments that have no data. They are the same for a
/// seed, however many cores there are.
llvm::Error drawArguments(Operands &operands, Distribution distribution,
                          uint64_t seed);

} // namespace bquant

#endif // BQUANT_LIB_RUNNER_DRAW_H
