//===- Shader.h - The entry point that a kernel becomes ---------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_GPUTOSPIRV_SHADER_H
#define BQUANT_LIB_CONVERSION_GPUTOSPIRV_SHADER_H

#include "bquant/Emit/Emitter.h"
#include "bquant/Target/Target.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/MapVector.h"
#include <numeric>

namespace mlir::spirv {
class MemoryAccessAttr;
} // namespace mlir::spirv

namespace bquant {

/// On a `spirv.module`: the bytes of `Launch::tables`.
inline constexpr llvm::StringLiteral kTablesAttrName = "bquant_gpu.tables";

/// A `spirv.func` with a kernel's body, and the variables that it uses. Its
/// memory is a `memref<?xi8>` of that kernel and the index of a byte.
class Shader {
public:
  /// Adds to the end of `module`. The kernel keeps its arguments and a return.
  Shader(mlir::gpu::GPUFuncOp kernel, mlir::Block &module,
         const Target &target);

  mlir::Operation *getFunction() const { return function; }
  int64_t getThreads() const { return threads; }
  /// Declares the entry point, once no other variable will be needed.
  void finish();

  // Each is an i32.
  Val getThreadIndex(Emitter &e);
  Val getBlockIndex(Emitter &e);
  Val getSubgroupLane(Emitter &e);

  /// The bytes of each integer that `load` gives, and that `store` takes.
  static int64_t getPieceBytes(int64_t bytes, int64_t alignment) {
    return std::gcd(std::gcd(bytes, alignment), 4);
  }
  Vals load(Emitter &e, mlir::Value memory, mlir::Value index, int64_t bytes,
            int64_t alignment);
  void store(Emitter &e, llvm::ArrayRef<Val> pieces, mlir::Value memory,
             mlir::Value index, int64_t alignment);

  /// The word that holds a byte of shared memory.
  mlir::Value pointAtWord(Emitter &e, mlir::Value index);
  /// Where a cooperative matrix starts, and `stride` in the units of that.
  std::pair<mlir::Value, mlir::Value> pointAtMatrix(Emitter &e,
                                                    mlir::Value memory,
                                                    mlir::Value index,
                                                    int64_t stride);

  /// The attributes of a load or a store through `pointer`.
  static std::pair<mlir::spirv::MemoryAccessAttr, mlir::IntegerAttr>
  describeAccess(mlir::Builder &builder, mlir::Value pointer,
                 int64_t alignment);

  /// The f16 in the low half of an i32, as an f32.
  static Val widenHalf(Emitter &e, Val bits);

  const Target &target;

private:
  mlir::Value declare(llvm::StringRef role, mlir::Type pointer);
  void readParameters(mlir::gpu::GPUFuncOp kernel);
  void placeTables(mlir::gpu::GPUFuncOp kernel, Val start);
  void declareSharedMemory(mlir::gpu::GPUFuncOp kernel);
  Val readBuiltin(Emitter &e, llvm::StringRef name, mlir::Type type);
  mlir::Value pointAtGlobal(Emitter &e, mlir::Type type, mlir::Value memory,
                            Val offset);
  /// At the element that holds `byte`, or only at the word.
  mlir::Value pointAtShared(Emitter &e, Ptr byte, bool isWord);

  mlir::Block &module;
  mlir::Operation *function = nullptr;
  int64_t threads;
  mlir::Value firstBlock;
  llvm::MapVector<mlir::StringAttr, mlir::Value> variables;
  /// By memref: i64 device addresses.
  llvm::DenseMap<mlir::Value, mlir::Value> addresses;
  /// Shared memory, and the words in each of its elements.
  mlir::Value sharedWords;
  int64_t together = 4;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_GPUTOSPIRV_SHADER_H
