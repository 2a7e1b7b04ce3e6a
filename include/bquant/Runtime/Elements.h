//===- Elements.h - Facts about element types -------------------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_ELEMENTS_H
#define BQUANT_RUNTIME_ELEMENTS_H

#include "bquant/Runtime/Program.h"

#include <array>
#include <string_view>

namespace bquant {

inline constexpr std::array kElementNames = {"u8",  "i8",   "i16", "i32", "i64",
                                             "f16", "bf16", "f32", "f64"};

inline const char *getElementName(ElementType type) {
  return kElementNames[static_cast<size_t>(type)];
}

inline std::optional<ElementType> lookupElementType(std::string_view name) {
  for (size_t i = 0; i < kElementNames.size(); ++i)
    if (name == kElementNames[i])
      return static_cast<ElementType>(i);
  return std::nullopt;
}

inline int64_t getElementBytes(ElementType type) {
  static constexpr std::array kBytes = {1, 1, 2, 4, 8, 2, 2, 4, 8};
  return kBytes[static_cast<size_t>(type)];
}

inline bool isFloat(ElementType type) { return type >= ElementType::F16; }

} // namespace bquant

#endif // BQUANT_RUNTIME_ELEMENTS_H
