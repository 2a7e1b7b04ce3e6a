//===- TotalOps.h - A result for every input of an arith op -----*- C++ -*-===//
//
// arith leaves some results undefined. A CPU traps on them or gives one value,
// and a GPU another, so kernels define them.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_MAPTOLOOPS_TOTALOPS_H
#define BQUANT_LIB_CONVERSION_MAPTOLOOPS_TOTALOPS_H

#include "bquant/Emit/Emitter.h"

namespace bquant {

/// Emits a copy of the scalar `op` on `operands`, with results of `types`:
/// - x / 0 is 0 and x % 0 is x; the least integer over -1 is itself.
/// - A shift by the width or more moves out every bit.
/// - A float that an integer cannot hold gives the nearest that it can, and a
///   NaN gives 0.
Vals emitTotalOp(Emitter &e, mlir::Operation *op, llvm::ArrayRef<Val> operands,
                 mlir::TypeRange types);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_MAPTOLOOPS_TOTALOPS_H
