//===- Arithmetic.cpp - The number types of a product ---------------------===//

#include "bquant/Schedule/Arithmetic.h"

#include "bquant/Decode/DecodePlan.h"
#include "bquant/Decode/Precision.h"

using namespace llvm;

namespace bquant {

int64_t getBytes(OperandType operand) {
  if (operand == OperandType::Int8)
    return 1;
  return operand == OperandType::F32 ? 4 : 2;
}

int64_t getActivationSpan(const Product &product) {
  return product.activationFormat ? getSegment(*product.activationFormat, 32)
                                  : 32;
}

Expected<Arithmetic> getIntegerArithmetic(const Product &product) {
  if (!hasByteCodes(*product.weights.front().format))
    return createStringError("the weights' codes are not 8-bit integers");
  const Format *format = product.activationFormat;
  if (!format || !hasByteCodes(*format) || format->offset ||
      !getIntegerCodes(*format).value_or(IntegerCodes()).fitsSignedByte())
    return createStringError("the activations are not quantized to int8 codes");
  return Arithmetic{OperandType::Int8, Scaling::BySegment};
}

static Precision getActivationPrecision(const Product &product) {
  if (product.activationFormat)
    return getPrecision(*product.activationFormat);
  if (product.activationType.isF32())
    return getPrecision(Encoding::F32);
  return getPrecision(product.activationType.isF16() ? Encoding::F16
                                                     : Encoding::BF16);
}

/// Whether a weight is a code times a scale that are both exact in `type`.
static bool hasExactFactors(const Format &format, Encoding type) {
  Precision scale =
      format.scale ? getPrecision(format, *format.scale) : Precision();
  double unit = getIntegerCodes(format).value_or(IntegerCodes()).unit;
  return hasSegments(format) && !format.offset &&
         getPrecision(format, format.code).fits(type) &&
         (scale * Precision{1, unit, 1}).fits(type);
}

/// Whether codes times scales can be computed in `type` without rounding.
static bool foldsExactly(const Format &format, Encoding type) {
  return getPrecision(format).fits(type) &&
         (!hasSegments(format) || hasExactFactors(format, type));
}

Expected<Arithmetic> getHalfArithmetic(const Product &product,
                                       InexactWeights inexact) {
  const Format &format = *product.weights.front().format;
  SmallVector<std::pair<OperandType, Encoding>, 2> types = {
      {OperandType::F16, Encoding::F16}, {OperandType::BF16, Encoding::BF16}};
  Precision activations = getActivationPrecision(product);
  erase_if(types, [&](auto type) { return !activations.fits(type.second); });
  if (types.empty())
    return createStringError("the activations are not exact in f16 or bf16");

  for (auto [operand, type] : types)
    if (foldsExactly(format, type))
      return Arithmetic{operand, Scaling::Exact};
  bool mayRound = !product.activationFormat && product.activationType.isBF16();
  bool scales = inexact == InexactWeights::ScaleFirst ||
                (inexact == InexactWeights::RoundFirst && !mayRound);
  if (scales && hasSegments(format))
    for (auto [operand, type] : types)
      if (getPrecision(format, format.code).fits(type))
        return Arithmetic{operand, Scaling::BySegment};
  if (mayRound && scales && hasPairTable(format) && !format.offset)
    return Arithmetic{OperandType::BF16, Scaling::BySegment,
                      /*roundsCodes=*/true};
  if (mayRound)
    return Arithmetic{OperandType::BF16, hasExactFactors(format, Encoding::BF16)
                                             ? Scaling::RoundedProduct
                                             : Scaling::Rounded};
  return createStringError(
      "the weights are not exact in the activations' type");
}

const Term *getPackedField(const Term &term, int64_t count) {
  if (term.kind != Term::Kind::Decode ||
      term.operands[0].kind != Term::Kind::Field)
    return nullptr;
  const Term &field = term.operands[0];
  int64_t first = evaluateIndex(field.index, 0);
  auto follows = [&](int64_t i) {
    return evaluateIndex(field.index, i) == first + i * field.width;
  };
  return all_of(seq(count), follows) ? &field : nullptr;
}

/// Whether a plane holds nothing but the `count` fields of `term`, in order.
static bool fillsPlane(const Format &format, const Term &term,
                       Encoding encoding, int64_t count) {
  const Term *field = getPackedField(term, count);
  return field && term.encoding == encoding &&
         format.planes[field->source].bits == count * field->width;
}

static bool hasBlockScaledPlanes(const Format &format) {
  return format.scale && !format.offset && format.planes.size() == 2 &&
         format.hasPlainPlanes() && format.group == format.block &&
         (format.block == 16 || format.block == 32) &&
         fillsPlane(format, format.code, Encoding::E2M1, format.block) &&
         fillsPlane(format, *format.scale,
                    format.block == 16 ? Encoding::E4M3 : Encoding::E8M0, 1);
}

Expected<Arithmetic> getBlockScaledArithmetic(const Product &product) {
  const Format &weights = *product.weights.front().format;
  const Format *activations = product.activationFormat;
  if (!activations || activations->block != weights.block ||
      !hasBlockScaledPlanes(weights) || !hasBlockScaledPlanes(*activations))
    return createStringError(
        "block-scaled instructions need planar e2m1 codes on both sides, with "
        "an e4m3 scale for every 16 or an e8m0 scale for every 32");
  return Arithmetic{OperandType::E2M1, Scaling::Native};
}

} // namespace bquant
