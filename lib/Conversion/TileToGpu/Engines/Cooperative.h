//===- Cooperative.h - What Vulkan's matrix engines share -------*- C++ -*-===//
//
// Each lane decodes a row of its own into its warp's scratch memory, from which
// a subgroup loads matrices.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_COOPERATIVE_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_COOPERATIVE_H

#include "GpuEngine.h"
#include "bquant/Emit/Matrices.h"

namespace bquant {

/// A thread's sums are its elements of each tile, down the rows and then
/// across.
struct CooperativeTiles {
  CooperativeTiles(Emitter &e, const Geometry &geometry, Val lane);

  int64_t locateSums(int64_t tile, int64_t column) const {
    return (column / shape.columns * std::ssize(tileRows) + tile) *
           matrices.getLength();
  }

  Emitter &e;
  const Geometry &geometry;
  bquant_matrix_shape shape;
  Val lane;
  Matrices matrices;
  /// The subgroup's tiles start at `firstRow` plus each of these.
  Val firstRow;
  llvm::SmallVector<int64_t> tileRows;
};

class CooperativeEngine : public SliceEngine {
public:
  /// A row passes through the scratch memory `stepDepth` elements at a time.
  CooperativeEngine(EngineKind kind, int64_t stepDepth, int64_t rowRegisters);

  bool isFor(const Target &target) const override;
  void checkTile(const Geometry &geometry, Rules &rules) const override;
  /// Leaves the scratch memory to each engine.
  llvm::Error planOperands(Geometry &geometry,
                           GeometryCache &cache) const override;
  Aptitude rate(const SearchGoal &goal) const override;
  SearchSpace propose(const SearchGoal &goal) const override;
  void spillFragments(Emitter &e, const Geometry &geometry, Val lane,
                      llvm::ArrayRef<Val> sums, int64_t round,
                      Ptr scratch) const override;

private:
  int64_t stepDepth;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_ENGINES_COOPERATIVE_H
