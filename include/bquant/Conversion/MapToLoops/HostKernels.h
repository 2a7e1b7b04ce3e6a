//===- HostKernels.h - From linalg to loops ---------------------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_HOSTKERNELS_H
#define BQUANT_CONVERSION_MAPTOLOOPS_HOSTKERNELS_H

#include "bquant/Conversion/MapToLoops/HostMode.h"
#include "bquant/Runtime/Program.h"
#include "mlir/IR/BuiltinOps.h"

namespace bquant {

/// A module of host kernels, and the functions that launch them.
struct HostKernels {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<Function> functions;
  /// The kernels that write a dense result, an element per item, with the
  /// position of its buffer. No kernel reads what they write.
  std::vector<std::pair<std::string, unsigned>> results;
};

/// Takes functions in linalg, without dispatches: the host computes a product
/// as it does any other reduction.
mlir::FailureOr<HostKernels> buildHostKernels(mlir::ModuleOp module,
                                              HostMode mode);

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_HOSTKERNELS_H
