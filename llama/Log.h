//===- Log.h - What the plugin says -----------------------------*- C++ -*-===//

#ifndef BQUANT_LLAMA_LOG_H
#define BQUANT_LLAMA_LOG_H

#include <sstream>
#include <string>

namespace bquant::llama {

template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::ostringstream os;
  // The application may have set a locale that groups digits.
  os.imbue(std::locale::classic());
  (os << ... << parts);
  return os.str();
}

/// Prints a line to standard error, unless it has been printed before. ggml's
/// own log would not do, since llama-bench silences it.
void say(const std::string &line);

/// Whether BQUANT_LOG asks what is taken, what is left and why.
bool isExplaining();
/// `say`, if so.
void explain(const std::string &line);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_LOG_H
