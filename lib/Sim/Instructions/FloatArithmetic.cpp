//===- FloatArithmetic.cpp - Float arithmetic -----------------------------===//
//
// Every form can be computed in doubles and then rounded by its modifiers. The
// forms that fill inner loops also have a direct version. Approximate
// instructions give the correctly rounded result.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Families.h"
#include "Instructions/Floats.h"
#include "Instructions/Integers.h"

namespace bquant::sim {

/// Operands that the instruction lacks are zero.
using Formula = double (*)(double, double, double);

static Type takeArithmeticType(Decoder &d) {
  Type type = d.takeType();
  if (type.bits < 16 || type.kind == Type::TF32)
    d.failUnsupported();
  if (type == Type{Type::F32, 32, 2})
    d.requireVersion(100);
  return type;
}

/// The type of all operands but the last: in mixed precision, a second one.
static Type takeNarrowType(Decoder &d, Type type) {
  std::optional<unsigned> narrow =
      type == Type{Type::F32, 32} ? d.takeAny({"f16", "bf16"}) : std::nullopt;
  if (!narrow)
    return type;
  d.requireVersion(100);
  return {*narrow == 0 ? Type::F16 : Type::BF16, 16};
}

static Action mapFormula(Decoder &d, Type type, FloatMode mode, unsigned arity,
                         Formula formula,
                         std::optional<Type> narrow = std::nullopt) {
  std::array<Type, 3> types;
  types.fill(narrow.value_or(type));
  types[arity - 1] = type;
  if (type.kind == Type::F64 && mode.rounding != Rounding::NearestEven)
    return d.failUnsupported();
  Register to = d.result(type.getTotalBits());
  Registers from;
  for (unsigned i = 0; i < arity; ++i)
    from.push_back(d.source(types[i].getTotalBits()));
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      uint64_t packed = 0;
      for (unsigned shift = 0; shift < type.getTotalBits();
           shift += type.bits) {
        std::array<double, 3> x{};
        for (unsigned i = 0; i < arity; ++i)
          x[i] = decodeFloat(warp.get(from[i], lane) >> shift, types[i].kind,
                             mode.flushesSubnormals);
        packed |= encodeFloat(formula(x[0], x[1], x[2]), type.kind, mode)
                  << shift;
      }
      warp.set(to, lane, packed);
    }
  };
}

/// Maps a function of floats over both halves of each word. For a single half,
/// the upper one is junk that nothing reads.
template <typename Format, typename... Words, typename Fn>
static Action mapHalves(Decoder &d, Fn fn) {
  return d.map([=](Words... words) {
    return Format::narrow(fn(Format::widen(words)...)) |
           Format::narrow(fn(Format::widen(words >> 16)...)) << 16;
  });
}

/// The direct version of a binary operation. A float has more than twice the
/// digits of a half, so rounding twice does no harm.
template <typename Op>
static Action mapDirectly(Decoder &d, Type type) {
  if (type.kind == Type::F16)
    return mapHalves<Half, uint32_t, uint32_t>(d, Op());
  if (type.kind == Type::BF16)
    return mapHalves<BrainFloat, uint32_t, uint32_t>(d, Op());
  if (type.kind == Type::F64)
    return d.map([](double a, double b) { return Op()(a, b); });
  return d.map([](float a, float b) { return Op()(a, b); });
}

static bool hasDirectVersion(Type type, FloatMode mode) {
  return mode == FloatMode() && (type.count == 1 || type.bits == 16);
}

/// `a * b + c` for operands narrower than doubles, ready to be rounded.
template <bool RoundsDown>
static double fuse(double a, double b, double c) {
  // When rounding down, terms that cancel give a negative zero.
  return RoundsDown ? -addToOdd(-a * b, -c) : addToOdd(a * b, c);
}

template <int Sign>
static Action decodeSum(Decoder &d) {
  FloatMode mode = FloatMode::take(d);
  Type type = takeArithmeticType(d), narrow = takeNarrowType(d, type);
  if (narrow == type && hasDirectVersion(type, mode))
    return mapDirectly<
        std::conditional_t<Sign == 1, std::plus<>, std::minus<>>>(d, type);
  if (mode.rounding == Rounding::Down)
    return mapFormula(
        d, type, mode, 2,
        [](double a, double b, double) { return fuse<true>(b, Sign, a); },
        narrow);
  return mapFormula(
      d, type, mode, 2,
      [](double a, double b, double) { return fuse<false>(b, Sign, a); },
      narrow);
}

static Action decodeMul(Decoder &d) {
  FloatMode mode = FloatMode::take(d);
  Type type = takeArithmeticType(d);
  if (hasDirectVersion(type, mode))
    return mapDirectly<std::multiplies<>>(d, type);
  return mapFormula(d, type, mode, 2,
                    [](double a, double b, double) { return a * b; });
}

static Action decodeFma(Decoder &d) {
  FloatMode mode = FloatMode::take(d);
  Type type = takeArithmeticType(d), narrow = takeNarrowType(d, type);
  if (type.kind == Type::F64)
    return mapFormula(d, type, mode, 3, [](double a, double b, double c) {
      return std::fma(a, b, c);
    });
  if (narrow != type || !hasDirectVersion(type, mode))
    return mapFormula(
        d, type, mode, 3,
        mode.rounding == Rounding::Down ? fuse<true> : fuse<false>, narrow);
  if (type.kind == Type::F16)
    return mapHalves<Half, uint32_t, uint32_t, uint32_t>(
        d, [](float a, float b, float c) { return addToOdd(a * b, c); });
  if (type.kind == Type::BF16)
    return mapHalves<BrainFloat, uint32_t, uint32_t, uint32_t>(
        d, [](float a, float b, float c) {
          // The product may overflow a float where the sum does not.
          return std::isinf(a * b) ? 2 * addToOdd(a / 2 * b, c / 2)
                                   : addToOdd(a * b, c);
        });
  return d.map([](float a, float b, float c) {
    return static_cast<float>(fuse<false>(a, b, c));
  });
}

static Action decodeDiv(Decoder &d) {
  bool isApproximate = d.take("approx");
  d.take("full");
  FloatMode mode = FloatMode::take(d);
  Type type = takeArithmeticType(d);
  if (isApproximate)
    return mapFormula(d, type, mode, 2, [](double a, double b, double) {
      // It multiplies by a reciprocal, which is flushed if subnormal.
      return std::abs(b) > 0x1p126 ? a * std::copysign(0.0, b) : a / b;
    });
  if (mode == FloatMode() && type == Type{Type::F32, 32})
    return d.map([](float a, float b) { return a / b; });
  return mapFormula(d, type, mode, 2,
                    [](double a, double b, double) { return a / b; });
}

template <bool IsMax, bool PropagatesNaN>
static double pickExtreme(double a, double b, double /*unused*/) {
  if (std::isnan(a) || std::isnan(b))
    return PropagatesNaN ? a + b : std::isnan(a) ? b : a;
  bool isBelow = a < b || (a == b && std::signbit(a));
  return isBelow == IsMax ? b : a;
}

template <bool IsMax, bool PropagatesNaN>
static Action mapExtreme(Decoder &d) {
  FloatMode mode{.flushesSubnormals = d.take("ftz")};
  Type type = takeArithmeticType(d);
  constexpr Formula kPick = pickExtreme<IsMax, PropagatesNaN>;
  if (d.countOperands() == 4) {
    d.requireVersion(100);
    return mapFormula(d, type, mode, 3, [](double a, double b, double c) {
      return kPick(kPick(a, b, 0), c, 0);
    });
  }
  if (mode == FloatMode() && type == Type{Type::F32, 32})
    return d.map(
        [](float a, float b) { return static_cast<float>(kPick(a, b, 0)); });
  return mapFormula(d, type, mode, 2, kPick);
}

template <bool IsMax>
static Action decodeExtreme(Decoder &d) {
  return d.take("NaN") ? mapExtreme<IsMax, true>(d)
                       : mapExtreme<IsMax, false>(d);
}

static Action decodeFunction(Decoder &d) {
  static constexpr std::pair<std::string_view, Formula> kFunctions[] = {
      {"rcp", [](double a, double, double) { return 1 / a; }},
      {"sqrt", [](double a, double, double) { return std::sqrt(a); }},
      {"rsqrt", [](double a, double, double) { return 1 / std::sqrt(a); }},
      {"ex2", [](double a, double, double) { return std::exp2(a); }},
      {"lg2", [](double a, double, double) { return std::log2(a); }},
      {"sin", [](double a, double, double) { return std::sin(a); }},
      {"cos", [](double a, double, double) { return std::cos(a); }},
      {"tanh", [](double a, double, double) { return std::tanh(a); }}};
  d.take("approx");
  FloatMode mode = FloatMode::take(d);
  for (auto [name, formula] : kFunctions)
    if (name == d.getName())
      return mapFormula(d, takeArithmeticType(d), mode, 1, formula);
  return d.failUnsupported();
}

/// `abs`, `neg` and `copysign`.
static Action decodeSign(Decoder &d) {
  bool isAbs = d.getName() == "abs";
  FloatMode mode{.flushesSubnormals = d.take("ftz")};
  Type type = takeArithmeticType(d);
  if (mode.flushesSubnormals && isAbs)
    return mapFormula(d, type, mode, 1,
                      [](double a, double, double) { return std::abs(a); });
  if (mode.flushesSubnormals)
    return mapFormula(d, type, mode, 1,
                      [](double a, double, double) { return -a; });
  return withWord(type, [&]<typename T>(T) {
    T signs = T{1} << (type.bits - 1) | T{1} << (type.getTotalBits() - 1);
    if (d.getName() == "copysign")
      return d.map([=](T a, T b) -> T { return (a & signs) | (b & ~signs); });
    return d.map([=](T a) -> T { return isAbs ? a & ~signs : a ^ signs; });
  });
}

static Action decodeComparison(Decoder &d) {
  // The index has a bit each for less, equal, greater and unordered.
  unsigned outcomes =
      1 + d.takeOne({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                     "equ", "leu", "gtu", "neu", "geu"});
  auto compare = [=](double a, double b) {
    return (outcomes & (a < b ? 1 : a == b ? 2 : a > b ? 4 : 8)) != 0;
  };
  bool flushes = d.take("ftz");
  Type type = takeArithmeticType(d);
  if (!flushes && type == Type{Type::F32, 32})
    return d.map([=](float a, float b) { return compare(a, b); });
  Registers to = d.results(type.count, 1);
  Register a = d.source(type.getTotalBits());
  Register b = d.source(type.getTotalBits());
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      for (unsigned i = 0; i < type.count; ++i) {
        auto get = [&](Register reg) {
          return decodeFloat(warp.get(reg, lane) >> i * type.bits, type.kind,
                             flushes);
        };
        warp.set(to[i], lane, compare(get(a), get(b)));
      }
    }
  };
}

InstructionSet getFloatInstructions() {
  return {{"add", decodeSum<1>},        {"sub", decodeSum<-1>},
          {"mul", decodeMul},           {"fma", decodeFma},
          {"mad", decodeFma},           {"div", decodeDiv},
          {"max", decodeExtreme<true>}, {"min", decodeExtreme<false>},
          {"rcp", decodeFunction},      {"sqrt", decodeFunction},
          {"rsqrt", decodeFunction},    {"ex2", decodeFunction},
          {"lg2", decodeFunction},      {"sin", decodeFunction},
          {"cos", decodeFunction},      {"tanh", decodeFunction},
          {"abs", decodeSign},          {"neg", decodeSign},
          {"copysign", decodeSign},     {"setp", decodeComparison}};
}

} // namespace bquant::sim
