//===- DiskCache.h - What has been compiled or measured ---------*- C++ -*-===//
//
// An entry is one file, which holds its whole key and a checksum, and appears
// in one step. So processes need no lock, and any file may be deleted at any
// time. Entries of another build of the compiler are never found.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_CACHE_DISKCACHE_H
#define BQUANT_CACHE_DISKCACHE_H

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace bquant {

class DiskCache {
public:
  /// In $BQUANT_CACHE_DIR, $XDG_CACHE_HOME/bquant or ~/.cache/bquant. If the
  /// first is set but empty, nothing is kept.
  DiskCache();

  /// Empty if nothing is kept.
  const std::filesystem::path &getFolder() const { return folder; }

  /// An entry that is damaged counts as missing.
  std::optional<std::string> load(std::string_view key) const;
  [[nodiscard]] std::error_code store(std::string_view key,
                                      std::string_view value) const;

private:
  std::filesystem::path locate(std::string_view fullKey) const;

  std::filesystem::path folder;
};

} // namespace bquant

#endif // BQUANT_CACHE_DISKCACHE_H
