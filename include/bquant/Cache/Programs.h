//===- Programs.h - Compiled programs in the cache --------------*- C++ -*-===//

#ifndef BQUANT_CACHE_PROGRAMS_H
#define BQUANT_CACHE_PROGRAMS_H

#include "bquant/Cache/DiskCache.h"
#include "bquant/Runtime/Program.h"

namespace bquant {

std::optional<Program> loadProgram(const DiskCache &cache,
                                   std::string_view key);
[[nodiscard]] std::error_code
storeProgram(const DiskCache &cache, std::string_view key, Program program);

/// What `quant-compile --emit=cache` splits its input at.
inline constexpr std::string_view kModuleSeparator = "\n// -----\n";

/// Where it stores each piece. The key is the piece's very text, so that a
/// caller needs no parser to find it.
inline std::string getTextKey(std::string_view target, std::string_view text) {
  return "text for " + std::string(target) + '\n' + std::string(text);
}

} // namespace bquant

#endif // BQUANT_CACHE_PROGRAMS_H
