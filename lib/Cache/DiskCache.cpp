//===- DiskCache.cpp - What has been compiled or measured -----------------===//

#include "bquant/Cache/DiskCache.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace fs = std::filesystem;

namespace bquant {

static constexpr std::string_view kIdentity =
#include "Identity.inc"
    ;

static std::string getDigest(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>()(bytes));
}

/// The length keeps one key from being the start of another.
static std::string getFullKey(std::string_view key) {
  return std::string(kIdentity) + '\n' + std::to_string(key.size()) + '\n' +
         std::string(key);
}

DiskCache::DiskCache() {
  const char *own = std::getenv("BQUANT_CACHE_DIR"),
             *shared = std::getenv("XDG_CACHE_HOME"),
             *home = std::getenv("HOME");
  if (own)
    folder = own;
  else if (shared && *shared)
    folder = fs::path(shared) / "bquant";
  else if (home && *home)
    folder = fs::path(home) / ".cache/bquant";
}

fs::path DiskCache::locate(std::string_view fullKey) const {
  // LLVM's pruning takes files of this name only.
  return folder / ("llvmcache-" + getDigest(fullKey));
}

std::optional<std::string> DiskCache::load(std::string_view key) const {
  if (folder.empty())
    return std::nullopt;
  std::string fullKey = getFullKey(key), checksum;
  std::ifstream file(locate(fullKey), std::ios::binary);
  std::ostringstream rest;
  std::getline(file, checksum);
  rest << file.rdbuf();
  std::string_view body = rest.view();
  if (!body.starts_with(fullKey) || getDigest(body) != checksum)
    return std::nullopt;
  return std::string(body.substr(fullKey.size()));
}

std::error_code DiskCache::store(std::string_view key,
                                 std::string_view value) const {
  if (folder.empty())
    return std::make_error_code(std::errc::no_such_file_or_directory);
  std::error_code error;
  if (fs::create_directories(folder, error))
    fs::permissions(folder, fs::perms::owner_all, error);
  if (error)
    return error;
  std::string body = getFullKey(key);
  fs::path path = locate(body);
  body += value;
  std::string scratch = path.string() + ".XXXXXX";
  int descriptor = mkstemp(scratch.data());
  if (descriptor < 0)
    return {errno, std::generic_category()};
  close(descriptor);
  std::ofstream file(scratch, std::ios::binary);
  file << getDigest(body) << '\n' << body;
  file.close();
  if (file)
    fs::rename(scratch, path, error);
  else
    error = {errno, std::generic_category()};
  if (error)
    unlink(scratch.c_str());
  return error;
}

} // namespace bquant
