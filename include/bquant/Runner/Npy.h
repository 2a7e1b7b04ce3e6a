//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//

#ifndef BQUANT_RUNNER_NPY_H
#define BQUANT_RUNNER_NPY_H

#include "bquant/Runner/Array.h"

namespace bquant {

/// Reads floats, integers or booleans, in either byte order and either memory
/// order. Unsigned integers wider than a byte come back as I64.
llvm::Expected<Array> parseNpy(llvm::StringRef bytes);
/// As above; errors name the file.
llvm::Expected<Array> readNpy(llvm::StringRef path);

/// The bytes of a file. NumPy has no bf16, so that is widened to f32.
llvm::Expected<std::string> encodeNpy(const Array &array);

} // namespace bquant

#endif // BQUANT_RUNNER_NPY_H
