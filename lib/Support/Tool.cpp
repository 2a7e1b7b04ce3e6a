//===- Tool.cpp - What every tool's main does -----------------------------===//

#include "bquant/Support/Tool.h"

#include "bquant/Support/Output.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

using namespace llvm;

namespace bquant {

StringRef getVersion() { return BQUANT_VERSION; }

Tool::Tool(StringRef name, int &argc, char **&argv)
    : init(argc, argv), name(name) {
  setBugReportMsg("This is a fault in bquant. Please report it with the input "
                  "and the text below.\n");
  cl::SetVersionPrinter([name](raw_ostream &os) {
    os << name << " (bquant) " << getVersion() << ", with MLIR "
       << LLVM_VERSION_STRING << '\n';
  });
  // LLVM takes a file-size limit for a crash; ignored, it is a failed write.
  std::signal(SIGXFSZ, SIG_IGN);
}

int Tool::finish(Error error) const {
  Error lost = flushStandardOutput();
  if (!error && !lost)
    return 0;
  std::string text = toString(joinErrors(std::move(error), std::move(lost)));
  if (!text.empty())
    WithColor::error(errs(), name) << text << '\n';
  return 1;
}

} // namespace bquant
