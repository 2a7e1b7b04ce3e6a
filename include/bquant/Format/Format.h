//===- Format.h - A block format as data ------------------------*- C++ -*-===//
//
// value[i] = scale(i / group) * code(i) + offset(i / group), where each of the
// three is a small expression over the bits of one block.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_FORMAT_FORMAT_H
#define BQUANT_FORMAT_FORMAT_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/Hashing.h"

#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

namespace bquant {

/// How a run of bits is read as a number.
enum class Encoding : uint8_t {
  Signed,
  F16,
  BF16,
  F32,
  E2M1,
  E4M3,
  E8M0,
  E5M2,
  E2M3,
  E3M2
};

/// An expression of one index: the element in a code, the group in a scale or
/// an offset. Affine expressions name that index as dimension 0.
struct Term {
  enum class Kind : uint8_t {
    /// `value`.
    Constant,
    /// `width` bits of plane `source` from bit `index` of the block, unsigned.
    Field,
    /// The operands' bits side by side, the first lowest, `width` in all.
    Concat,
    /// The `width` bits of operand 0, read as `encoding`.
    Decode,
    /// Row (operand 0), column `index`, of table `source`.
    Lookup,
    /// Bit `index` of operand 0, a non-negative integer.
    Bit,
    Add,
    Sub,
    Mul,
    /// Operand 0 where `index` is below `value`, else operand 1.
    Piecewise,
  };

  Kind kind = Kind::Constant;
  /// Whether the result is a float. Integers are exact, and fit 32 bits.
  bool isFloat = false;
  Encoding encoding = Encoding::Signed;
  unsigned width = 0;
  unsigned source = 0;
  double value = 0;
  mlir::AffineExpr index;
  std::vector<Term> operands;

  bool operator==(const Term &) const = default;
};

/// The fewest runs of `bits` that make whole bytes.
inline int64_t countToWholeBytes(int64_t bits) {
  return 8 / std::gcd<int64_t>(bits, 8);
}

/// One buffer of a tensor, made of cells.
struct Plane {
  /// What has a cell of its own.
  enum class Kind : uint8_t {
    PerBlock,
    /// `span` elements, a part of a block. A block's cells read as one.
    PerPart,
    /// `span` elements, several blocks, counted on across the ends of rows.
    PerRun,
    PerRow,
    /// Each k, in all rows alike: an i32 that names a block of the row.
    Index,
  };

  std::string name;
  int64_t bits = 0;
  Kind kind = Kind::PerBlock;
  int64_t span = 0;
  /// Whether an element reads the cell that the format's index names.
  bool isIndexed = false;

  /// Of a cell, rounded up.
  int64_t getBytes() const { return (bits + 7) / 8; }
  /// Whether its cells form rows and columns, which a layout can arrange.
  bool isMatrix() const { return kind != Kind::PerRun && kind != Kind::Index; }

  bool operator==(const Plane &) const = default;
};

/// A codebook, row-major. Values are finite, and exact in f32 or i32.
struct Table {
  std::string name;
  int64_t rows = 0;
  int64_t columns = 1;
  bool isFloat = false;
  std::vector<double> values;

  double at(int64_t row, int64_t column) const {
    return values[row * columns + column];
  }
  bool operator==(const Table &) const = default;
};

struct Format {
  /// For people to read; it may be empty, and decides nothing.
  std::string name;
  /// Elements per block and per group.
  int64_t block = 1;
  int64_t group = 1;
  std::vector<Plane> planes;
  std::vector<Table> tables;
  Term code;
  std::optional<Term> scale;
  std::optional<Term> offset;

  /// The cells of `plane` that a block reads, and their bits.
  int64_t getBlockCells(const Plane &plane) const {
    return plane.kind == Plane::Kind::PerPart ? block / plane.span : 1;
  }
  int64_t getBlockBits(const Plane &plane) const {
    return getBlockCells(plane) * plane.bits;
  }
  /// The elements from one cell of `plane` that a row reads to the next.
  int64_t getCellElements(const Plane &plane) const {
    return block / getBlockCells(plane);
  }
  /// The cells of `plane` that a row's first `depth` elements read. `Number` is
  /// an integer, or an expression for one.
  template <typename Number>
  Number countCells(const Plane &plane, Number depth) const {
    if (plane.kind == Plane::Kind::PerRow)
      return 1;
    int64_t elements = getCellElements(plane);
    bool mayBeShort = getDepthMultiple() % elements != 0;
    return (mayBeShort ? depth + (elements - 1) : depth) / elements;
  }
  /// The bytes that a block reads, over all planes but an index.
  int64_t getBlockBytes() const;
  /// What K is a multiple of. Below the block, the last block may be short.
  int64_t getDepthMultiple() const;
  std::optional<unsigned> findIndexPlane() const;
  /// Whether each plane just holds whole bytes for each block.
  bool hasPlainPlanes() const;
  bool operator==(const Format &) const = default;
};

llvm::hash_code hash_value(const Format &format);

/// What follows the name of `plane` in its declaration.
std::string describeCells(const Format &format, const Plane &plane);

/// Evaluates an affine expression; `dims` gives the value of each dimension.
int64_t evaluateIndex(mlir::AffineExpr expr, llvm::ArrayRef<int64_t> dims);

/// The number that `width` bits stand for.
double decodeBits(Encoding encoding, uint32_t bits, unsigned width);

/// Evaluates a term at `index`; `planes` point at one block of each plane.
/// Float arithmetic rounds to f32 at each step.
double evaluateTerm(const Format &format, const Term &term, int64_t index,
                    llvm::ArrayRef<const uint8_t *> planes);

/// Bounds on the finite values of a term, over all indices and bits.
struct ValueRange {
  double min = 0;
  double max = 0;
};
ValueRange getRange(const Format &format, const Term &term);

} // namespace bquant

#endif // BQUANT_FORMAT_FORMAT_H
