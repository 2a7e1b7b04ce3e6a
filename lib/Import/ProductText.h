//===- ProductText.h - The functions for some weights, as text --*- C++ -*-===//

#ifndef BQUANT_LIB_IMPORT_PRODUCTTEXT_H
#define BQUANT_LIB_IMPORT_PRODUCTTEXT_H

#include "bquant/Import/ModuleWriter.h"

namespace bquant {

/// An MLIR string literal, which holds any bytes as text.
std::string getLiteral(llvm::StringRef text);

/// `type` is that of the weights, and `options` has no defaults left in it.
/// Unless `bindsTensors`, the text is the same for all like weights. Weights
/// without planes are those of a sorter, and come with their order.
FunctionText writeProduct(const Weights &weights, llvm::StringRef type,
                          const ImportOptions &options, bool bindsTensors);

/// Gives the weights as `sortedType`, and the column that each has come from.
FunctionText writeSorter(const Weights &weights, llvm::StringRef type,
                         llvm::StringRef sortedType, bool bindsTensors);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_PRODUCTTEXT_H
