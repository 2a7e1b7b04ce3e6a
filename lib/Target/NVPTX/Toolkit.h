//===- Toolkit.h - The parts of CUDA that compiling needs -------*- C++ -*-===//

#ifndef BQUANT_LIB_TARGET_NVPTX_TOOLKIT_H
#define BQUANT_LIB_TARGET_NVPTX_TOOLKIT_H

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "bquant/Target/Target.h"

namespace bquant {

/// Inlines the functions of libdevice that `module` calls. The tables that come
/// with them get names that start with `prefix`.
llvm::Error inlineLibdevice(llvm::Module &module, llvm::TargetMachine &machine,
                            const Target &target, llvm::StringRef prefix);

/// That of $CUDA_HOME, else the wheel's, else the first on $PATH, else the
/// build's.
llvm::Expected<std::string> findPtxas();

} // namespace bquant

#endif // BQUANT_LIB_TARGET_NVPTX_TOOLKIT_H
