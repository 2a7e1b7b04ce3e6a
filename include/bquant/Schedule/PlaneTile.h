//===- PlaneTile.h - One plane's part of a stage ----------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_PLANETILE_H
#define BQUANT_SCHEDULE_PLANETILE_H

#include "bquant/Decode/DecodePlan.h"
#include "bquant/Dialect/BQuant/Analysis/Product.h"
#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "bquant/Emit/Emitter.h"

namespace bquant {

struct PlaneTile {
  static constexpr int64_t kPieceBytes = 16;

  enum class Method : uint8_t {
    /// The aligned 16-byte pieces that enclose each row: in one bulk copy, or
    /// one by one. A row keeps its misalignment.
    BulkRows,
    AsyncRows,
    /// `pieceBytes` at a time from a tiled layout; asynchronous from 4 on.
    Pieces,
    /// Atoms that are stored as such, in one bulk copy.
    BulkAtoms,
    /// `pieceBytes` at a time, along the rows of each column.
    Columns,
    /// Cell by cell, through registers: what no other method can gather.
    Cells,
    /// An index, which only the copying warps read.
    None,
  };

  /// How the rows lie in shared memory, whatever their layout.
  enum class Arrangement : uint8_t {
    Rows,
    /// For tensor cores: 16 bytes of every row, then the next 16.
    Cores,
    /// For tensor cores: see `ScaleAtom`. Zeros follow K, since a NaN there
    /// would spread.
    Atoms,
    /// As a K-major plane is stored; `pitch` leads from column to column.
    Columns,
  };

  Method method = Method::AsyncRows;
  Arrangement arrangement = Arrangement::Rows;
  int64_t pieceBytes = 16;
  /// The bytes of a period, and of a row of the tile.
  int64_t periodBytes = 0;
  int64_t rowBytes = 0;
  /// For columns: the most bytes that the pieces of one take.
  int64_t columnBytes = 0;
  /// For columns: how many make a word of a row, and a period, and the bytes
  /// from one period to the next.
  int64_t wordColumns = 0, periodColumns = 0, periodPitch = 0;
  /// For columns: a gap follows each run of so many words, so that the lanes of
  /// a row meet other banks.
  int64_t runWords = 1, runGap = 0;
  /// For columns: whether row r of every tile lies where row r of a matrix
  /// does.
  bool startsPieces = false;
  /// For columns: a thread's rows whose cells come in one load.
  int64_t loadedRows = 1;
  /// For columns: whether those are 16 bits, so that a warp can load several
  /// columns at once, as transposed matrices.
  bool loadsMatrices = false;
  /// What the start of a row, and of a period, is a multiple of; at most 16.
  int64_t rowAlignment = 16;
  int64_t periodAlignment = 16;
  /// Whether the buffer may end inside a 16-byte piece.
  bool hasRaggedEnd = false;
  /// Where the first row is in a stage, and the bytes from row to row.
  int64_t offset = 0;
  int64_t pitch = 0;
  /// What one stream's rows of one matrix take in a stage.
  int64_t bytes = 0;
  /// The passes over the banks that one load of a warp takes.
  int64_t wavefronts = 0;

  bool isCopiedInBulk() const {
    return method == Method::BulkRows || method == Method::BulkAtoms;
  }
  /// Whether its pieces are too small for `cp.async`.
  bool isOnlyStored() const {
    return method == Method::Cells ||
           ((method == Method::Pieces || method == Method::Columns) &&
            pieceBytes < 4);
  }
  bool isCopiedAsynchronously() const {
    return method != Method::None && !isCopiedInBulk() && !isOnlyStored();
  }
  /// Whether all lanes may store to the stage themselves.
  bool isPartlyStored() const {
    return isOnlyStored() || (method == Method::AsyncRows && hasRaggedEnd);
  }

  /// The most bytes that the pieces around a row take.
  int64_t getWindowBytes() const;
  /// Where a byte of a row is in a tile.
  Val getOffset(Val row, Val byte) const;
  /// Where a column is in a tile of columns.
  Val getColumnOffset(Val column) const;
};

/// The most bytes, up to 16, whose aligned runs in a row are runs in `layout`
/// too.
int64_t getLongestPiece(const Layout &layout, const Plane &plane);

/// What a period is a multiple of: whole blocks, and whole bytes of each row.
int64_t getPeriodUnit(const Product &product);

/// All but the offset and the bytes, for a plane that is staged in rows. Unless
/// threads decode it, it is arranged for tensor cores.
PlaneTile getPlaneTile(const Product &product, const Schedule &schedule,
                       int64_t period, unsigned plane, int64_t longestPiece,
                       bool isDecoded);

/// An order of the rows in which neighbours share the sectors of a tiled plane:
/// for each bit of a row, the bit of its place in that order. Empty for the
/// natural order.
llvm::SmallVector<unsigned> getRowOrder(const Product &product);

} // namespace bquant

#endif // BQUANT_SCHEDULE_PLANETILE_H
