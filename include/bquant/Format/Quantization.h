//===- Quantization.h - Which formats can be written ------------*- C++ -*-===//

#ifndef BQUANT_FORMAT_QUANTIZATION_H
#define BQUANT_FORMAT_QUANTIZATION_H

#include "bquant/Format/Format.h"
#include "llvm/Support/Error.h"

namespace bquant {

/// What a quantizer needs of its format. The fields point into the format, and
/// cover each bit of a block exactly once.
struct QuantizationRule {
  /// A `Field` term of the element, holding Signed, E2M1 or E4M3.
  const Term *codeField = nullptr;
  Encoding codeEncoding = Encoding::Signed;
  /// A `Field` term of the group, holding a float.
  const Term *scaleField = nullptr;
  Encoding scaleEncoding = Encoding::F32;
  /// Codes saturate at plus and minus this: 127 for i8, 6 for e2m1.
  double largestCode = 0;
};

/// The rule, or why values cannot be quantized to `format`.
llvm::Expected<QuantizationRule> getQuantizationRule(const Format &format);

} // namespace bquant

#endif // BQUANT_FORMAT_QUANTIZATION_H
