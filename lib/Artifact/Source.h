//===- Source.h - An artifact as one file of C ------------------*- C++ -*-===//

#ifndef BQUANT_LIB_ARTIFACT_SOURCE_H
#define BQUANT_LIB_ARTIFACT_SOURCE_H

#include "Contents.h"

namespace bquant {

/// Prints the header, the launcher, and the tables that hold the kernels.
void printSource(const Contents &contents, bool isShared,
                 llvm::raw_ostream &os);

} // namespace bquant

#endif // BQUANT_LIB_ARTIFACT_SOURCE_H
