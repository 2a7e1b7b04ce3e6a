//===- WeightCopier.h - From the checkpoint's bytes to a stage --*- C++ -*-===//

#ifndef BQUANT_LIB_CONVERSION_TILETOGPU_WEIGHTCOPIER_H
#define BQUANT_LIB_CONVERSION_TILETOGPU_WEIGHTCOPIER_H

#include "Jobs.h"
#include "bquant/Emit/Planes.h"

namespace bquant {

/// The rows and the part of K that one stage holds.
struct StageExtent {
  Val firstRow, endRow, chunk;
};

/// Where one job's weights are in global memory.
class WeightCopier {
public:
  /// For the lowering of `op`, which takes `job`, and one `slot` of its tiles.
  WeightCopier(Jobs &jobs, mlir::Operation *op, mlir::Value job, Val slot);

  /// Has the copying warps, of which this is one, fill `stage`.
  static void fill(Jobs &jobs, tile::FillOp op, Val warp, Val lane, Ptr stage,
                   Ptr barrier);

  /// How far past its place in a stage a row starts.
  Val getMisalignment(unsigned stream, unsigned plane, Val row, Val chunk);
  /// The bit of each staged column at which row `firstRow + row` starts.
  Val getBitInColumn(unsigned stream, unsigned plane, Val firstRow, Val row);
  /// The bytes that `depth` elements of a row take in a plane.
  Val getBytes(unsigned plane, Val depth) const;
  /// Where this slot's rows of a stream's plane are in a stage.
  Ptr getTile(Ptr stage, unsigned stream, unsigned plane) const;

private:
  /// One stream's plane, on its way to a stage.
  struct Transfer {
    unsigned stream, plane;
    const PlaneTile &tile;
    const StageExtent &extent;
    Val warp, lane;
    Ptr source, destination;
  };

  std::vector<Transfer> getTransfers(const StageExtent &extent, Val warp,
                                     Val lane, Ptr stage);
  /// Whether a row's address follows from that of any before it by a constant.
  bool hasEvenRows() const {
    return geometry.product.weights.front().rowRun == 0;
  }
  const StoredPlane &getPlane(unsigned stream, unsigned plane) const;
  Val getStoredRow(unsigned stream, Val row) const;
  PlaneMatrix getMatrix(unsigned stream, unsigned plane);
  /// The cells that `depth` elements of a row read in a plane.
  Val getCells(unsigned plane, Val depth) const;
  /// The bytes of each row of a plane in `chunk`.
  Val getValidBytes(unsigned plane, Val chunk);
  /// The first byte of a column that a tile from `firstRow` on copies.
  Val getColumnStart(unsigned stream, unsigned plane, Val firstRow);
  /// Of a row-major plane; an i64.
  Val getRowStart(unsigned stream, unsigned plane, Val row, Val chunk);
  /// For one lane of each warp. Returns the bytes that it has asked for.
  Val copyRowsInBulk(const Transfer &transfer, Ptr barrier);
  Val copyAtomsInBulk(const Transfer &transfer, Ptr barrier);
  void copyRows(const Transfer &transfer);
  /// The same for all threads of a block, each with as few pieces as can be.
  void copyRowsEvenly(const Transfer &transfer);
  /// What those two leave: the end of a buffer, if that is no whole piece.
  void copyEnds(const Transfer &transfer);
  void gatherPieces(const Transfer &transfer);
  void gatherCells(const Transfer &transfer);
  void copyColumns(const Transfer &transfer);
  void copyPiece(const PlaneTile &tile, Ptr to, Ptr from);
  /// The lanes to give each run of `items`, so that few of them idle.
  static int64_t countLanes(int64_t items);
  /// Visits `count` indices from `first` on, `step` apart, as a constant beyond
  /// a base. Several are in each trip of the loop, so that their addresses
  /// overlap.
  void unroll(Val first, int64_t step, int64_t count,
              llvm::function_ref<void(Val base, int64_t further)> body);

  Jobs &jobs;
  Emitter &e;
  const Geometry &geometry;
  int64_t threads, height;
  Val ownSlot;
  /// False for a slot whose expert id is out of range.
  Val hasMatrix = 1;
  /// By stream, then by plane.
  Vals matrixOffsets;
};

} // namespace bquant

#endif // BQUANT_LIB_CONVERSION_TILETOGPU_WEIGHTCOPIER_H
