//===- dialect.cpp - Fuzzes the dialect's parser and verifiers ------------===//
//
// A type that verifies must print as text that gives the same type, and its
// format must decode without leaving its block or its bounds.
//
//===----------------------------------------------------------------------===//

#include "bquant/IR/Dialect.h"
#include "bquant/IR/Types.h"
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
    std::ranges::generate(blocks.emplace_back(plane.bytes), std::ref(random));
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

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<BQuantDialect, mlir::func::FuncDialect>();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([](mlir::Diagnostic &) {});
  std::string text(data, data + size);
  if (auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context))
    module->walk(checkFunction);
  return 0;
}
