//===- quant-opt.cpp - Runs passes on IR ----------------------------------===//

#include "bquant/Pipeline/Compiler.h"
#include "bquant/Support/Output.h"
#include "bquant/Support/Tool.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

/// Upstream's own handling of files takes no byte-order mark, and empties the
/// output before the passes have succeeded.
static Error run(StringRef input, StringRef output,
                 mlir::DialectRegistry &registry,
                 const mlir::MlirOptMainConfig &config) {
  std::string problem, text;
  std::unique_ptr<MemoryBuffer> source = bquant::openSource(input, problem);
  if (!source)
    return createStringError(problem);
  raw_string_ostream os(text);
  // With split input, the pieces that passed are of use in spite of the others.
  if (failed(mlir::MlirOptMain(output == "-" ? outs()
                                             : static_cast<raw_ostream &>(os),
                               std::move(source), registry, config)))
    return createStringError("");
  return bquant::writeOutput(output, text);
}

int main(int argc, char **argv) {
  bquant::Tool tool("quant-opt", argc, argv);
  mlir::DialectRegistry registry;
  bquant::registerDialects(registry);
  bquant::registerPasses();

  // Upstream's passes, and what they ask of the dialects.
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  mlir::registerInlinerPass();
  mlir::registerSymbolDCEPass();
  mlir::registerLinalgPasses();
  registry.insert<mlir::affine::AffineDialect>();
  mlir::func::registerInlinerExtension(registry);
  mlir::tensor::registerInferTypeOpInterfaceExternalModels(registry);

  // So far there are only the options of LLVM's own libraries.
  cl::HideUnrelatedOptions(ArrayRef<const cl::OptionCategory *>());
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs bquant's passes\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, input, output, registry));
  return tool.finish(run(input, output, registry, config));
}
