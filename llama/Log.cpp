//===- Log.cpp - What the plugin says -------------------------------------===//

#include "Log.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

namespace bquant::llama {

void say(const std::string &line) {
  static std::mutex lock;
  // Never destroyed, since a back end may be freed as the process exits.
  static auto &said = *new std::set<std::string>;
  std::scoped_lock guard(lock);
  if (said.insert(line).second)
    std::fprintf(stderr, "bquant: %s\n", line.c_str());
}

bool isExplaining() {
  static const char *setting = std::getenv("BQUANT_LOG");
  return setting && *setting && *setting != '0';
}

void explain(const std::string &line) {
  if (isExplaining())
    say(line);
}

} // namespace bquant::llama
