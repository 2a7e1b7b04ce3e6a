//===- Report.h - What each kernel needs and moves --------------*- C++ -*-===//

#ifndef BQUANT_TOOLS_QUANT_COMPILE_REPORT_H
#define BQUANT_TOOLS_QUANT_COMPILE_REPORT_H

#include "bquant/Runtime/Program.h"

#include "llvm/Support/Error.h"

namespace bquant {

/// Assembles `program`, and describes its kernels in the order of their launch.
llvm::Expected<std::string> describeKernels(const Program &program);

} // namespace bquant

#endif // BQUANT_TOOLS_QUANT_COMPILE_REPORT_H
