//===- Encodings.cpp - Facts about the encodings --------------------------===//

#include "bquant/Format/Encodings.h"

#include "llvm/ADT/APFloat.h"

#include <limits>

using llvm::APFloat;
using llvm::APInt;

namespace bquant {

static const llvm::fltSemantics &getSemantics(Encoding encoding) {
  switch (encoding) {
  case Encoding::F16:
    return APFloat::IEEEhalf();
  case Encoding::BF16:
    return APFloat::BFloat();
  case Encoding::E2M1:
    return APFloat::Float4E2M1FN();
  case Encoding::E4M3:
    return APFloat::Float8E4M3FN();
  case Encoding::E8M0:
    return APFloat::Float8E8M0FNU();
  case Encoding::E5M2:
    return APFloat::Float8E5M2();
  case Encoding::E2M3:
    return APFloat::Float6E2M3FN();
  case Encoding::E3M2:
    return APFloat::Float6E3M2FN();
  default:
    return APFloat::IEEEsingle();
  }
}

unsigned getFloatWidth(Encoding encoding) {
  return APFloat::getSizeInBits(getSemantics(encoding));
}

HalfOverlay::HalfOverlay(Encoding encoding, Encoding over) {
  const llvm::fltSemantics &own = getSemantics(encoding),
                           &half = getSemantics(over);
  shift = static_cast<int>(APFloat::semanticsPrecision(half) -
                           APFloat::semanticsPrecision(own));
  factor = std::ldexp(1.0, APFloat::semanticsMinExponent(own) -
                               APFloat::semanticsMinExponent(half));
}

double decodeBits(Encoding encoding, uint32_t bits, unsigned width) {
  bits &= llvm::maskTrailingOnes<uint32_t>(width);
  if (encoding == Encoding::Signed)
    return llvm::SignExtend32(bits, width);
  // APFloat would convert e8m0's NaN, which has no payload, to an infinity.
  APFloat number(getSemantics(encoding), APInt(width, bits));
  return number.isNaN() ? std::numeric_limits<double>::quiet_NaN()
                        : number.convertToDouble();
}

double getLargest(Encoding encoding, unsigned width) {
  if (encoding == Encoding::Signed)
    return static_cast<double>(llvm::maxIntN(width));
  return APFloat::getLargest(getSemantics(encoding)).convertToDouble();
}

std::string getReaderName(Encoding encoding, unsigned width) {
  switch (encoding) {
  case Encoding::Signed:
    return "i" + std::to_string(width);
  case Encoding::F16:
    return "f16";
  case Encoding::BF16:
    return "bf16";
  case Encoding::F32:
    return "f32";
  case Encoding::E2M1:
    return "e2m1";
  case Encoding::E4M3:
    return "e4m3";
  case Encoding::E8M0:
    return "e8m0";
  case Encoding::E5M2:
    return "e5m2";
  case Encoding::E2M3:
    return "e2m3";
  case Encoding::E3M2:
    return "e3m2";
  }
  llvm_unreachable("unknown encoding");
}

} // namespace bquant
