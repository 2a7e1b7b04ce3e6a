//===- dialect.cpp - Fuzzes the dialect's parser and verifiers ------------===//
//
// A type that verifies must print as text that gives the same type, and its
// format must decode without leaving its block or its bounds. A module that
// verifies must become kernels, or be refused with a diagnostic.
//
//===----------------------------------------------------------------------===//

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "bquant/Pipeline/Compiler.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

#include <cmath>
#include <random>

using namespace bquant;

static void checkTerm(const Format &format, const Term &term, int64_t count) {
  std::minstd_rand random(count);
  std::vector<std::vector<uint8_t>> blocks;
  std::vector<const uint8_t *> planes;
  for (const Plane &plane : format.planes) {
    std::ranges::generate(
        blocks.emplace_back((format.getBlockBits(plane) + 7) / 8),
        std::ref(random));
    planes.push_back(blocks.back().data());
  }
  auto [min, max] = getRange(format, term);
  for (int64_t index = 0; index < count; ++index) {
    double value = evaluateTerm(format, term, index, planes);
    if (std::isfinite(value) && (value < min || value > max))
      llvm::report_fatal_error("a term leaves its bounds");
  }
}

static void checkFormat(FormatAttr attribute) {
  const Format &format = attribute.getFormat();
  checkTerm(format, format.code, format.block);
  for (const std::optional<Term> &term : {format.scale, format.offset})
    if (term)
      checkTerm(format, *term, format.block / format.group);
}

/// The types of each function, printed and parsed again, are the same types.
static void checkFunction(mlir::func::FuncOp function) {
  for (mlir::Type type : function.getArgumentTypes()) {
    auto quantized = mlir::dyn_cast<QuantizedTensorType>(type);
    if (!quantized)
      continue;
    checkFormat(quantized.getFormatAttr());
    std::string text;
    llvm::raw_string_ostream(text) << type;
    if (mlir::parseType(text, type.getContext()) != type)
      llvm::report_fatal_error(
          "a type changes when it is printed and parsed: " + llvm::Twine(text));
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  bool hasSaidWhy = false;
  context.getDiagEngine().registerHandler(
      [&](mlir::Diagnostic &) { hasSaidWhy = true; });
  std::string text(data, data + size);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
  if (!module)
    return 0;
  module->walk(checkFunction);
  if (failed(compileForGpu(*module, {})) && !hasSaidWhy)
    llvm::report_fatal_error("a module is refused without a diagnostic");
  return 0;
}
