//===- TileBuilder.h - A kernel of a variant --------------------*- C++ -*-===//

#ifndef BQUANT_DIALECT_TILE_UTILS_TILEBUILDER_H
#define BQUANT_DIALECT_TILE_UTILS_TILEBUILDER_H

#include "bquant/Emit/LaunchBuilder.h"
#include "bquant/Schedule/Variant.h"

namespace bquant {

class TileBuilder : public LaunchBuilder {
public:
  TileBuilder(mlir::gpu::LaunchOp launch, const Variant &variant)
      : LaunchBuilder(launch, *variant.geometry.product.placement.launcher),
        e(getEmitter()), geometry(variant.geometry) {}

  /// The elements of each row in `chunk`.
  Val getChunkDepth(Val chunk);
  /// The slices of `chunk` that hold any of K, counting those of a warp's lanes
  /// as one.
  Val countSlices(Val chunk);

  // These two do nothing on a target without dependent launch.
  void waitForPredecessor();
  void releaseSuccessor();

  Emitter &e;
  const Geometry &geometry;
};

} // namespace bquant

#endif // BQUANT_DIALECT_TILE_UTILS_TILEBUILDER_H
