//===- FileKind.h - What a file is, by its first bytes ----------*- C++ -*-===//

#ifndef BQUANT_SUPPORT_FILEKIND_H
#define BQUANT_SUPPORT_FILEKIND_H

#include "llvm/ADT/StringRef.h"

namespace bquant {

/// Whether `bytes` start as GGUF or safetensors does, and as no text can.
inline bool startsLikeCheckpoint(llvm::StringRef bytes) {
  // The high half of a safetensors header's length.
  constexpr llvm::StringRef kZeros("\0\0\0\0", 4);
  return (bytes.starts_with("GGUF") && bytes.take_front(8).contains('\0')) ||
         (bytes.substr(4, 4) == kZeros &&
          bytes.substr(8, 64).ltrim().starts_with("{"));
}

} // namespace bquant

#endif // BQUANT_SUPPORT_FILEKIND_H
