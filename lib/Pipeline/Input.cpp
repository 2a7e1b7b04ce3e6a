//===- Input.cpp - The IR that the compiler reads -------------------------===//

#include "Nesting.h"
#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"
#include "bquant/Conversion/GpuToSPIRV/GpuToSPIRV.h"
#include "bquant/Conversion/TileToGpu/Engines.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/Transforms/Boxes.h"
#include "bquant/Dialect/BQuant/Transforms/Calls.h"
#include "bquant/Dialect/Tile/IR/Dialect.h"
#include "bquant/Pipeline/Compiler.h"
#include "bquant/Support/FileKind.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Support/FileUtilities.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace bquant {

void registerDialects(DialectRegistry &registry) {
  registry.insert<BQuantDialect, func::FuncDialect, linalg::LinalgDialect,
                  tensor::TensorDialect, tile::TileDialect>();
  registerGpuEngines(registry);
  registerKernelDialects(registry);
  registerSpirvDialect(registry);
}

static std::unique_ptr<llvm::MemoryBuffer> openAsUtf8(StringRef path,
                                                      std::string &error) {
  std::unique_ptr<llvm::MemoryBuffer> file = openInputFile(path, &error);
  if (!file)
    return nullptr;
  StringRef text = file->getBuffer();
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark({text.data(), text.size()})) {
    if (!llvm::convertUTF16ToUTF8String({text.data(), text.size()},
                                        converted)) {
      error = ("'" + path + "' is not valid UTF-16").str();
      return nullptr;
    }
    text = converted;
  } else if (!text.consume_front("\xEF\xBB\xBF")) {
    return file;
  }
  return llvm::MemoryBuffer::getMemBufferCopy(text,
                                              file->getBufferIdentifier());
}

std::unique_ptr<llvm::MemoryBuffer> openSource(StringRef path,
                                               std::string &error) {
  std::unique_ptr<llvm::MemoryBuffer> file = openAsUtf8(path, error);
  if (llvm::sys::fs::is_directory(path))
    error = ("'" + path +
             "' is a folder, not a .mlir file; if it holds a checkpoint, "
             "quant-import writes its functions")
                .str();
  else if (!file)
    return nullptr;
  else if (startsLikeCheckpoint(file->getBuffer()) ||
           path.ends_with(".safetensors.index.json"))
    error = ("'" + path +
             "' is a checkpoint, not a .mlir file; quant-import writes its "
             "functions")
                .str();
  else if (llvm::Error tooDeep = checkNesting(file->getBuffer()))
    error = (path + ":" + toString(std::move(tooDeep))).str();
  else
    return file;
  return nullptr;
}

OwningOpRef<ModuleOp> parseFile(StringRef path, llvm::SourceMgr &sources,
                                MLIRContext &context) {
  std::string error;
  std::unique_ptr<llvm::MemoryBuffer> text = openSource(path, error);
  if (!text) {
    emitError(UnknownLoc::get(&context), error);
    return nullptr;
  }
  // The parser reads the first buffer, and `sources` may hold others.
  llvm::SourceMgr own;
  own.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(*text), {});
  sources.AddNewSourceBuffer(std::move(text), {});
  auto module = parseSourceFile<ModuleOp>(own, &context);
  if (!module || failed(inlineCalls(*module)))
    return nullptr;
  context.loadDialect<arith::ArithDialect, tensor::TensorDialect>();
  for (auto function : module->getOps<func::FuncOp>())
    boxOperands(function);
  return module;
}

std::vector<std::string> getFunctionNames(ModuleOp module) {
  std::vector<std::string> names;
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      names.push_back(function.getName().str());
  return names;
}

} // namespace bquant
