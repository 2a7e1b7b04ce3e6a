//===- HostKernelList.h - The host kernels of one function ------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_MAPTOLOOPS_HOSTKERNELLIST_H
#define BQUANT_LIB_CONVERSION_MAPTOLOOPS_HOSTKERNELLIST_H

#include "ItemKernels.h"
#include "bquant/Conversion/MapToLoops/HostKernels.h"
#include "bquant/Emit/KernelSymbols.h"

namespace bquant {

class HostKernelList {
public:
  HostKernelList(HostKernels &all, llvm::StringRef prefix, mlir::Location loc)
      : all(all), symbols(*all.module->getBody(), prefix), loc(loc) {}

  /// `result` is the buffer of a dense result that the kernel alone writes, an
  /// element per item, and that no kernel reads.
  void add(const ItemKernel &kernel, std::optional<unsigned> result = {});

  Function function;

private:
  HostKernels &all;
  KernelSymbols symbols;
  mlir::Location loc;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_MAPTOLOOPS_HOSTKERNELLIST_H
