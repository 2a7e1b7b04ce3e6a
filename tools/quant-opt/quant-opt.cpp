//===- quant-opt.cpp - Runs passes on IR ----------------------------------===//

#include "bquant/Pipeline/Compiler.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

int main(int argc, char **argv) {
  InitLLVM init(argc, argv);
  mlir::DialectRegistry registry;
  bquant::registerDialects(registry);
  bquant::registerPasses();
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs bquant's passes\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));

  // Upstream's own handling of files takes no byte-order mark, and empties the
  // output before the passes have succeeded.
  std::string problem;
  std::unique_ptr<MemoryBuffer> source = bquant::openSource(input, problem);
  bool hasPassed = false;
  if (source)
    problem = toString(writeToOutput(output, [&](raw_ostream &os) {
      hasPassed =
          succeeded(mlir::MlirOptMain(os, std::move(source), registry, config));
      return hasPassed ? Error::success() : createStringError("");
    }));
  if (problem.empty())
    return hasPassed ? 0 : 1;
  WithColor::error(errs(), "quant-opt") << problem << '\n';
  return 1;
}
