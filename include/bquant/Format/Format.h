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

/// One buffer of a tensor.
struct Plane {
  std::string name;
  /// Bytes per block.
  int64_t bytes = 0;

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

  /// Bytes per block, over all planes.
  int64_t getBlockBytes() const;
  bool operator==(const Format &) const = default;
};

llvm::hash_code hash_value(const Format &format);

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
