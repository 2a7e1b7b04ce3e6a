//===- GpuEngine.h - An engine with its lowering ----------------*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_GPUENGINE_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_GPUENGINE_H

#include "SliceDecoder.h"
#include "bquant/Emit/Gpu.h"
#include "bquant/Schedule/CostModel.h"
#include "bquant/Schedule/GeometryRules.h"
#include "bquant/Schedule/SliceCost.h"

namespace bquant {

class Jobs;

/// What an engine multiplies at a time.
struct Slice {
  Emitter &e;
  const Geometry &geometry;
  Val lane;
  /// Which rows of the tile the warp has.
  Val rowGroup;
  /// The weights, and the slice's place in them.
  Ptr stage;
  Val index;
  /// The thread's rows, stream by stream, if the engine decodes.
  llvm::MutableArrayRef<SliceDecoder> rows;
  /// Those of the tile that exist.
  Val columns;
  Ptr shared;
  /// The warp's scratch memory.
  Ptr scratch;
  /// Each piece of the slice's activations is acquired, then released, in
  /// order.
  llvm::function_ref<Ptr(int64_t unit)> acquire;
  llvm::function_ref<void(int64_t unit)> release;
};

/// An engine whose warps keep their sums in registers.
class SliceEngine : public Engine {
public:
  using Engine::Engine;

  /// Adds the slice's products to the thread's sums. Those are accumulator
  /// fragments, for each 16 rows and then each 8 columns; or else they are one
  /// for each of the thread's rows and each column, row by row.
  virtual void multiply(Slice &slice, Vals &sums) const = 0;

  /// Stores the accumulator fragments of one round's columns into `scratch`.
  virtual void spillFragments(Emitter &e, const Geometry &geometry, Val lane,
                              llvm::ArrayRef<Val> sums, int64_t round,
                              Ptr scratch) const;
};

/// An engine with the trait `isAsynchronous`.
class AsynchronousEngine : public Engine {
public:
  using Engine::Engine;

  /// Takes an `accumulators`, `issue`, `commit`, `drain` or `free`.
  virtual void lower(Jobs &jobs, mlir::Operation *op) const = 0;
};

// An engine that has several kinds takes the one that it is to be.
std::unique_ptr<Engine> createCudaCoreEngine(EngineKind kind);
std::unique_ptr<Engine> createDiagonalEngine(EngineKind kind);
std::unique_ptr<Engine> createFoldedEngine();
std::unique_ptr<Engine> createExchangeEngine(EngineKind kind);
std::unique_ptr<Engine> createCooperativeByteEngine();
std::unique_ptr<Engine> createCooperativeHalfEngine();
std::unique_ptr<Engine> createWarpgroupEngine();
std::unique_ptr<Engine> createBlockScaledEngine();
std::unique_ptr<Engine> createTensorMemoryEngine();

/// Tiles around as wide as the goal's columns, from `narrowest` to `widest`.
/// One that is wider than `halved` is tried at half its width too.
llvm::SmallVector<int64_t> proposeColumns(const SearchGoal &goal,
                                          int64_t narrowest, int64_t widest,
                                          int64_t halved);

/// What suits an engine whose tiles have many columns.
SearchSpace proposeWideTiles(const SearchGoal &goal, int64_t depthLanes);

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_GPUENGINE_H
