//===- Arithmetic.h - The number types of a product -------------*- C++ -*-===//

#ifndef BQUANT_SCHEDULE_ARITHMETIC_H
#define BQUANT_SCHEDULE_ARITHMETIC_H

#include "bquant/Dialect/BQuant/Analysis/Product.h"
#include "bquant/Dialect/BQuant/IR/Schedule.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// Adding an integer below 2^22 to this float adds it to its bits too.
inline constexpr float kIntegerCarrier = 0x1.8p23F;

/// What an engine's instructions multiply.
enum class OperandType : uint8_t { E2M1, Int8, F16, BF16, F32 };

/// Of an operand that is whole bytes.
int64_t getBytes(OperandType operand);

/// Where the scales and offsets of the weights come in.
enum class Scaling : uint8_t {
  /// In f32, on the dot product of a segment's codes.
  BySegment,
  /// In the operands, which hold every weight exactly.
  Exact,
  /// In the operands, which hold each weight rounded once to bf16.
  Rounded,
  /// Likewise, where code and scale are exact in bf16, so that one bf16
  /// multiplication does the rounding.
  RoundedProduct,
  /// In the tensor cores, which take the stored scales beside the codes.
  Native,
};

struct Arithmetic {
  OperandType operand = OperandType::F32;
  Scaling scaling = Scaling::BySegment;
  /// Whether codes are rounded to bf16 before they are scaled by segment.
  bool roundsCodes = false;

  /// Whether a weight is made by multiplying two halves.
  bool scalesHalves() const {
    return scaling == Scaling::Exact || scaling == Scaling::RoundedProduct;
  }
};

// Each says how a kind of instruction computes the product, or why it cannot.

llvm::Expected<Arithmetic> getIntegerArithmetic(const Product &product);
llvm::Expected<Arithmetic> getBlockScaledArithmetic(const Product &product);

/// What to do with weights that are not exact in f16 or bf16.
enum class InexactWeights : uint8_t {
  /// Scale by segment, and round to bf16 as the last resort.
  ScaleFirst,
  RoundFirst,
  RoundOnly,
};

llvm::Expected<Arithmetic> getHalfArithmetic(const Product &product,
                                             InexactWeights inexact);

/// The two planes of a format that block-scaled instructions take as it is
/// stored: e2m1 nibbles in order, and an e4m3 for every 16 or an e8m0 for
/// every 32.
struct BlockScaledPlanes {
  explicit BlockScaledPlanes(const Format &format)
      : codes(format.code.operands[0].source), scales(1 - codes) {}

  unsigned codes, scales;
};

/// The consecutive activations that share a scale, up to 32.
int64_t getActivationSpan(const Product &product);

/// The field that `term` decodes, if `count` of them lie side by side; else
/// null.
const Term *getPackedField(const Term &term, int64_t count);

} // namespace bquant

#endif // BQUANT_SCHEDULE_ARITHMETIC_H
