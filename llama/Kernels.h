//===- Kernels.h - Compiled functions, by their text ------------*- C++ -*-===//
//
// The compiler runs as a process of its own, so that the engine loads no LLVM
// and outlives any fault in it. The two meet in the cache.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LLAMA_KERNELS_H
#define BQUANT_LLAMA_KERNELS_H

#include "bquant/Runtime/abi.h"

#include <set>
#include <string>

namespace bquant::llama {

/// Has quant-compile put into the cache those of `modules` that it lacks. A
/// failure is told in one line, and no module is tried twice.
void compileKernels(const std::set<std::string> &modules,
                    const std::string &target);

/// Null if it is not compiled. All back ends share it, until the process ends.
const bquant_function *findKernel(const std::string &module,
                                  const std::string &target);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_KERNELS_H
