//===- TypeCheck.h - Whether tensors fill the type of their weights -*- C++
//-*-===//

#ifndef BQUANT_LIB_IMPORT_TYPECHECK_H
#define BQUANT_LIB_IMPORT_TYPECHECK_H

#include "bquant/Dialect/BQuant/IR/Types.h"
#include "bquant/Import/Weights.h"

namespace bquant {

/// Parses the type of `weights`, and checks that each plane has a tensor with
/// its bytes. Errors are reasons to follow "it".
llvm::Expected<QuantizedTensorType> checkType(mlir::MLIRContext *context,
                                              const Weights &weights);

} // namespace bquant

#endif // BQUANT_LIB_IMPORT_TYPECHECK_H
