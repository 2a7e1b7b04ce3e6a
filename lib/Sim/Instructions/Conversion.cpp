//===- Conversion.cpp - The cvt instruction -------------------------------===//

#include "Instructions/Families.h"
#include "Instructions/Floats.h"
#include "Instructions/Integers.h"

namespace bquant::sim {

static constexpr Type kF32{Type::F32, 32};

/// Applies `fn` to registers of any width, which may be wider than the types.
template <typename Fn>
static Action mapAnyWidth(Decoder &d, Type to, Type from, Fn fn) {
  Register result = d.result(to.getTotalBits(), /*mayBeWider=*/true);
  Register source = d.source(from.getTotalBits(), /*mayBeWider=*/true);
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active))
      warp.set(result, lane, fn(warp.get(source, lane)));
  };
}

static __int128_t toNumber(uint64_t bits, Type type) {
  bits = extend(bits, type);
  return type.isSigned() ? __int128_t{static_cast<int64_t>(bits)} : bits;
}

static uint64_t saturate(__int128_t value, Type type) {
  __int128_t limit = __int128_t{1} << (type.bits - type.isSigned());
  return std::clamp(value, type.isSigned() ? -limit : 0, limit - 1);
}

static Action decodeIntegerToInteger(Decoder &d, Type to, Type from) {
  if (d.take("sat"))
    return mapAnyWidth(d, to, from, [=](uint64_t bits) {
      return saturate(toNumber(bits, from), to);
    });
  Register result = d.result(to.bits, /*mayBeWider=*/true);
  Register source = d.source(from.bits, /*mayBeWider=*/true);
  auto extendRow = [](Row &row, Type type) {
    uint32_t mask = ~0U >> (32 - std::min<unsigned>(type.bits, 32));
    uint32_t sign = type.isSigned() ? mask / 2 + 1 : 0;
    for (uint32_t &value : row)
      value = ((value & mask) ^ sign) - sign;
  };
  bool isSigned = (to.bits == 64 ? from : to).isSigned();
  return [=](Warp &warp) {
    Row row = warp.read(source);
    extendRow(row, from);
    extendRow(row, to);
    warp.write(result.row, row);
    if (!result.isWide)
      return;
    for (uint32_t &value : row)
      value = isSigned ? -(value >> 31) : 0;
    warp.write(result.row + 1, to.bits == 64 && from.bits == 64
                                   ? warp.getRows(source)[1]
                                   : row);
  };
}

static Action decodeIntegerToFloat(Decoder &d, Type to, Type from) {
  FloatMode mode = FloatMode::take(d);
  if (to.count > 1 || (to.bits == 64 && from.bits == 64 && mode != FloatMode()))
    return d.failUnsupported();
  if (mode == FloatMode() && to == kF32 && from == Type{Type::Signed, 32} &&
      !d.hasWideOperand())
    return d.map([](int32_t value) { return static_cast<float>(value); });
  return mapAnyWidth(d, to, from, [=](uint64_t bits) {
    bits = extend(bits, from);
    auto low = static_cast<double>(static_cast<uint32_t>(bits));
    double high = from.isSigned() ? 0x1p32 * static_cast<int32_t>(bits >> 32)
                                  : 0x1p32 * static_cast<uint32_t>(bits >> 32);
    return encodeFloat(to.bits == 64 ? high + low : addToOdd(high, low),
                       to.kind, mode);
  });
}

static std::optional<Rounding> takeIntegerRounding(Decoder &d) {
  if (std::optional<unsigned> index = d.takeAny({"rni", "rzi", "rmi", "rpi"}))
    return static_cast<Rounding>(*index);
  return std::nullopt;
}

static Action decodeFloatToInteger(Decoder &d, Type to, Type from) {
  std::optional<Rounding> rounding = takeIntegerRounding(d);
  if (!rounding || from.count > 1)
    return d.fail({"it needs one float and an integer rounding"});
  bool flushes = d.take("ftz") && from == kF32;
  d.take("sat");
  uint64_t ifNaN =
      from.bits == 64 || to.bits == 64 ? uint64_t{1} << (to.bits - 1) : 0;
  return mapAnyWidth(d, to, from, [=, rounding = *rounding](uint64_t bits) {
    double value =
        roundToInteger(decodeFloat(bits, from.kind, flushes), rounding);
    if (std::isnan(value))
      return extend(ifNaN, to);
    return saturate(static_cast<__int128_t>(std::clamp(value, -0x1p64, 0x1p64)),
                    to);
  });
}

/// The conversions between f32 and one kind of half that inner loops use.
template <typename Format>
static Action mapHalfConversion(Decoder &d, Type to) {
  if (to == kF32)
    return d.map([](uint32_t bits) { return Format::widen(bits); });
  if (to.count == 1)
    return d.map([](float value) { return Format::narrow(value); });
  return d.map([](float high, float low) {
    return Format::narrow(high) << 16 | Format::narrow(low);
  });
}

/// Converts a pair of floats of at most 8 bits by a table.
static Action mapByTable(Decoder &d, Type to, Type from, FloatMode mode) {
  std::vector<uint16_t> table(1 << from.bits);
  for (unsigned code = 0; code < table.size(); ++code)
    table[code] = encodeFloat(decodeFloat(code, from.kind), to.kind, mode);
  uint32_t mask = table.size() - 1;
  return d.map([=](uint32_t pair) -> uint32_t {
    return table[pair & mask] | table[pair >> from.bits & mask] << 16;
  });
}

static void requireFloatType(Decoder &d, Type type) {
  if (type.kind == Type::E4M3 || type.kind == Type::E5M2)
    d.requireVersion(89);
  if (type.kind == Type::E2M1 || type.kind == Type::UE8M0)
    d.requireTarget(d.getTarget().version >= 100 && d.getTarget().suffix,
                    "a Blackwell target with suffix a or f");
}

static Action decodeFloatToFloat(Decoder &d, Type to, Type from) {
  requireFloatType(d, to);
  requireFloatType(d, from);
  std::optional<Rounding> toInteger = takeIntegerRounding(d);
  FloatMode mode = FloatMode::take(d);
  if (from.count > to.count)
    return d.failUnsupported();
  if (from.bits <= 8 && from.count == 2 && to.bits == 16)
    return mapByTable(d, to, from, mode);
  if (!toInteger && mode == FloatMode() && from.count == 1 &&
      (to == kF32 || from == kF32)) {
    Type::Kind other = (to == kF32 ? from : to).kind;
    if (other == Type::F16)
      return mapHalfConversion<Half>(d, to);
    if (other == Type::BF16)
      return mapHalfConversion<BrainFloat>(d, to);
  }

  // Only f32 operands and results are flushed.
  bool flushesSource = mode.flushesSubnormals && from == kF32;
  mode.flushesSubnormals &= to == kF32;
  Register result = d.result(to.getTotalBits());
  Register high = d.source(from.getTotalBits());
  Register low = from.count < to.count ? d.source(from.bits) : high;
  unsigned highShift = from.count == 2 ? from.bits : 0;
  return [=](Warp &warp) {
    auto convert = [&](uint64_t bits) {
      double value = decodeFloat(bits, from.kind, flushesSource);
      return encodeFloat(toInteger ? roundToInteger(value, *toInteger) : value,
                         to.kind, mode);
    };
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t bits = convert(warp.get(low, lane));
      if (to.count == 2)
        bits |= convert(warp.get(high, lane) >> highShift) << to.bits;
      warp.set(result, lane, bits);
    }
  };
}

static Action decodeConversion(Decoder &d) {
  Type to = d.takeType();
  Type from = d.takeType();
  if (from.isFloat())
    return to.isFloat() ? decodeFloatToFloat(d, to, from)
                        : decodeFloatToInteger(d, to, from);
  return to.isFloat() ? decodeIntegerToFloat(d, to, from)
                      : decodeIntegerToInteger(d, to, from);
}

InstructionSet getConversionInstructions() {
  return {{"cvt", decodeConversion}};
}

} // namespace bquant::sim
