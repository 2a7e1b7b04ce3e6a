//===- Quantization.cpp - Which formats can be written --------------------===//

#include "bquant/Format/Quantization.h"

#include "Refusal.h"
#include "bquant/Format/Encodings.h"
#include "llvm/ADT/STLExtras.h"

namespace bquant {

/// Codes are rounded in f32, which needs bits to spare.
static constexpr unsigned kMaxCodeWidth = 16;

/// The field of a term that only decodes one, else null.
static const Term *getDecodedField(const Term &term) {
  bool isDecodedField = term.kind == Term::Kind::Decode &&
                        term.operands[0].kind == Term::Kind::Field;
  return isDecodedField ? term.operands.data() : nullptr;
}

static llvm::Error verifyCoverage(const Format &format,
                                  const QuantizationRule &rule) {
  for (auto [source, plane] : llvm::enumerate(format.planes)) {
    std::vector<int> uses(plane.bits);
    for (auto [field, count] :
         {std::pair(rule.codeField, format.block),
          std::pair(rule.scaleField, format.block / format.group)})
      for (int64_t index = 0; field->source == source && index < count; ++index)
        for (unsigned bit = 0; bit < field->width; ++bit)
          ++uses[evaluateIndex(field->index, index) + bit];
    for (auto [bit, count] : llvm::enumerate(uses))
      if (count != 1)
        return refuse("bit {0} of byte {1} of plane '{2}' belongs to {3} codes "
                      "or scales, not to one",
                      bit % 8, bit / 8, plane.name, count);
  }
  return llvm::Error::success();
}

llvm::Expected<QuantizationRule> getQuantizationRule(const Format &format) {
  if (format.offset)
    return refuse("it has an offset");
  if (!format.hasPlainPlanes())
    return refuse("it has a plane that is not whole bytes for each block");
  const Term &code = format.code;
  QuantizationRule rule;
  rule.codeField = getDecodedField(code);
  rule.codeEncoding = code.encoding;
  if (!rule.codeField || code.width < 2 || code.width > kMaxCodeWidth ||
      !llvm::is_contained({Encoding::Signed, Encoding::E2M1, Encoding::E4M3},
                          code.encoding))
    return refuse("its code is not one field of i2 to i{0}, e2m1 or e4m3",
                  kMaxCodeWidth);
  if (!format.scale || !format.scale->isFloat ||
      !getDecodedField(*format.scale))
    return refuse("its scale is not one float field");
  if (llvm::is_contained({Encoding::E5M2, Encoding::E2M3, Encoding::E3M2},
                         format.scale->encoding))
    return refuse("its scale is {0}, which is only read",
                  getReaderName(format.scale->encoding, format.scale->width));
  rule.scaleField = getDecodedField(*format.scale);
  rule.scaleEncoding = format.scale->encoding;
  rule.largestCode = getLargest(code.encoding, code.width);
  if (llvm::Error error = verifyCoverage(format, rule))
    return error;
  return rule;
}

} // namespace bquant
