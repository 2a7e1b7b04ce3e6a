//===- KernelBody.h - The body of a GPU or host kernel ----------*- C++ -*-===//

#ifndef BQUANT_LIB_KERNELS_KERNELBODY_H
#define BQUANT_LIB_KERNELS_KERNELBODY_H

#include "bquant/Kernels/KernelBuilder.h"

#include "llvm/ADT/StringMap.h"

namespace bquant {

/// Names the kernels and constants of one function, and holds them.
class KernelSymbols {
public:
  /// Adds to `block`. No other function's `prefix` is the same.
  KernelSymbols(mlir::Block &block, llvm::StringRef prefix, mlir::Location loc)
      : block(block), prefix(prefix), loc(loc) {}

  std::string getFreshName(llvm::StringRef role);
  /// The name of a `memref.global` that holds `bytes`.
  llvm::StringRef getConstant(llvm::ArrayRef<uint8_t> bytes);

  mlir::Block &block;
  std::string prefix;
  mlir::Location loc;

private:
  llvm::StringMap<unsigned> uses;
  llvm::StringMap<std::string> constants;
};

/// Fills the entry block of a function, appending an argument to it for each
/// size and memory that is asked for.
class KernelBody : public KernelBuilder {
public:
  KernelBody(mlir::Block &entry, KernelSymbols &symbols)
      : entry(entry), symbols(symbols),
        builder(mlir::OpBuilder::atBlockEnd(&entry)),
        emitter(builder, symbols.loc) {}

  Emitter &getEmitter() override { return emitter; }
  Val getSize(const Size &size) override;
  Ptr getMemory(const MemoryRef &memory) override;
  Ptr getSharedMemory() override;
  Ptr getConstantData(llvm::ArrayRef<uint8_t> bytes) override;

  const std::vector<LaunchArgument> &getArguments() const { return arguments; }

private:
  mlir::Value getParameter(const LaunchArgument &argument, mlir::Type type);

  mlir::Block &entry;
  KernelSymbols &symbols;
  mlir::OpBuilder builder;
  Emitter emitter;
  std::vector<LaunchArgument> arguments;
  llvm::SmallVector<mlir::Value> parameters;
  mlir::Value shared;
  llvm::StringMap<mlir::Value> constants;
};

/// `memref<?xi8>`.
mlir::MemRefType getBytesType(mlir::MLIRContext *context,
                              mlir::Attribute memorySpace = {});

} // namespace bquant

#endif // BQUANT_LIB_KERNELS_KERNELBODY_H
