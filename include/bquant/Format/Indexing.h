//===- Indexing.h - Formats without their index -----------------*- C++ -*-===//

#ifndef BQUANT_FORMAT_INDEXING_H
#define BQUANT_FORMAT_INDEXING_H

#include "bquant/Format/Format.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// The format that is left once each element has a copy of its indexed cells.
Format spreadIndexedPlanes(Format format);

/// The format that is left once the columns are sorted by the index, or why
/// its elements cannot move.
llvm::Expected<Format> getSortedFormat(Format format);

} // namespace bquant

#endif // BQUANT_FORMAT_INDEXING_H
