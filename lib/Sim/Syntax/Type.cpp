//===- Type.cpp - The names of PTX types ----------------------------------===//

#include "Syntax/Syntax.h"

namespace bquant::sim {

std::optional<Type> Type::parse(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"b32", {Bits, 32}},     {"b64", {Bits, 64}},
      {"b16", {Bits, 16}},     {"b8", {Bits, 8}},
      {"s32", {Signed, 32}},   {"s64", {Signed, 64}},
      {"s16", {Signed, 16}},   {"s8", {Signed, 8}},
      {"u32", {Unsigned, 32}}, {"u64", {Unsigned, 64}},
      {"u16", {Unsigned, 16}}, {"u8", {Unsigned, 8}},
      {"f32", {F32, 32}},      {"f64", {F64, 64}},
      {"f16", {F16, 16}},      {"bf16", {BF16, 16}},
      {"tf32", {TF32, 32}},    {"pred", {Predicate, 1}},
      {"e5m2", {E5M2, 8}},     {"e4m3", {E4M3, 8}},
      {"e2m1", {E2M1, 4}},     {"ue8m0", {UE8M0, 8}},
      {"ue4m3", {UE4M3, 8}}};
  bool isPair = name.ends_with("x2");
  if (isPair)
    name.remove_suffix(2);
  for (auto [known, type] : kTypes) {
    if (known != name || (isPair && (!type.isFloat() || type.bits == 64)))
      continue;
    type.count = isPair ? 2 : 1;
    return type;
  }
  return std::nullopt;
}

} // namespace bquant::sim
