//===- Roles.h - What each kind of warp does --------------------*- C++ -*-===//
//
// All roles walk the same jobs, tiles and chunks, and meet only in the rings.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_DIALECT_TILE_TRANSFORMS_ROLES_H
#define BQUANT_LIB_DIALECT_TILE_TRANSFORMS_ROLES_H

#include "bquant/Dialect/Tile/Utils/TileBuilder.h"

namespace bquant {

/// The rings of a kernel. All but that of the weights may be null.
struct Rings {
  mlir::Value weights, activations, sums;
};

/// Writes the tile ops of one role.
class RoleWriter {
public:
  /// `kernel` must be adding to the region of `role`.
  RoleWriter(TileBuilder &kernel, const Rings &rings, tile::RoleOp role);

  void copyWeights();
  void copyActivations();
  void multiply();
  // For an asynchronous engine, these two take the place of `multiply`.
  void issue();
  void drain();
  /// The only role of a block in lockstep.
  void copyAndMultiply();

private:
  /// A block's part of a job.
  struct Extent {
    mlir::Value job;
    Val firstRow, endRow, firstChunk, endChunk;
  };
  using State = llvm::ArrayRef<Val>;
  using Body = llvm::function_ref<Vals(Val, State)>;

  /// Leaves out the jobs that have no matrix, or if `finishes` gives them
  /// zeros.
  void forEachJob(State state, bool finishes,
                  llvm::function_ref<Vals(const Extent &, State)> body);
  /// Runs `body` with the first row of each tile, and with each chunk.
  Vals forEachTile(const Extent &extent, State state, Body body);
  Vals forEachChunk(const Extent &extent, State state, Body body);
  /// Both, for the roles that do nothing between tiles.
  void forEachStep(
      State state,
      llvm::function_ref<Vals(mlir::Value job, Val row, Val chunk, State)>
          body);

  mlir::Value acquireFull(mlir::Value ring, Val position);
  mlir::Value acquireEmpty(mlir::Value ring, Val position);
  void release(mlir::Value ring, Val position);
  Val advance(mlir::Value ring, Val position, int64_t steps = 1);

  bool takesPieces() const {
    return rings.activations && geometry.streamsPieces();
  }
  void findOwnPart();
  /// Starts the copies of a chunk, by all warps.
  void fillStages(const Extent &extent, Val position, Val row, Val chunk);
  /// Ends those, and waits for the block.
  void meet();
  void streamSlice(const Extent &extent, Val position, Val chunk, Val index);
  /// A step whose activations come a slice at a time. Those of its first slice
  /// are there already.
  Vals stepBySlices(const Extent &extent, Val row, Val chunk, State state);
  Vals stepInLockstep(const Extent &extent, Val row, Val chunk, Val hasRows,
                      State state);

  Vals multiplyTile(const Extent &extent, Val row, State state);
  Vals multiplyChunk(const Extent &extent, Val row, Val chunk, Val hasRows,
                     State state);

  TileBuilder &kernel;
  Emitter &e;
  const Geometry &geometry;
  const Schedule &schedule;
  const Rings &rings;
  Val warp;
  /// The first row of this warp in a tile, and its first slice in a chunk.
  Val ownRow, ownSlice;
};

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_TILE_TRANSFORMS_ROLES_H
