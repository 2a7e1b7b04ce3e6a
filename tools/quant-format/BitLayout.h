//===- BitLayout.h - What each bit of a block is for ------------*- C++ -*-===//

#ifndef BQUANT_TOOLS_QUANT_FORMAT_BITLAYOUT_H
#define BQUANT_TOOLS_QUANT_FORMAT_BITLAYOUT_H

#include "bquant/Format/Format.h"

namespace bquant {

/// Prints, for each plane, which scales, offsets and codes read which bits.
void printBitLayout(llvm::raw_ostream &os, const Format &format);

} // namespace bquant

#endif // BQUANT_TOOLS_QUANT_FORMAT_BITLAYOUT_H
