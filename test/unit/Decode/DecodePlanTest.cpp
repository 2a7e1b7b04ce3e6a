//===- DecodePlanTest.cpp - Plans against the formats' own expressions ----===//

#include "bquant/Decode/DecodePlan.h"

#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "mlir/AsmParser/AsmParser.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

using namespace bquant;
using namespace mlir;

using Planes = std::vector<std::vector<uint8_t>>;

static float asFloat(uint32_t bits) { return std::bit_cast<float>(bits); }
static uint32_t asBits(float value) { return std::bit_cast<uint32_t>(value); }

static uint32_t readBytes(ArrayRef<uint8_t> bytes, size_t first, size_t count) {
  uint32_t word = 0;
  for (size_t i = 0; i < count && first + i < bytes.size(); ++i)
    word |= uint32_t{bytes[first + i]} << 8 * i;
  return word;
}

static uint32_t permute(uint64_t bytes, uint32_t selector) {
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    auto byte = static_cast<int8_t>(bytes >> 8 * (selector & 7));
    word |= ((selector & 8 ? byte >> 7 : byte) & 0xFFU) << 8 * i;
  }
  return word;
}

static uint32_t dot(uint32_t a, uint32_t b, uint32_t sum) {
  for (int bit = 0; bit < 32; bit += 8)
    sum += (a >> bit & 0xFF) * (b >> bit & 0xFF);
  return sum;
}

/// As WordProgram.h describes each kind.
static uint32_t evaluate(const WordOp &op, std::array<uint32_t, 3> operands,
                         const DecodePlan &plan, const Planes &planes) {
  using enum WordOp::Kind;
  auto [a, b, c] = operands;
  uint64_t pair = uint64_t{b} << 32 | a;
  switch (op.kind) {
  case Constant:
    return op.immediate;
  case Load:
    return readBytes(planes[op.source], size_t{4} * op.immediate, 4);
  case Lookup:
    return readBytes(plan.tableData, plan.views[op.source].start + a,
                     plan.program.getViews()[op.source].entryBytes);
  case ShiftLeft:
    return a << op.immediate;
  case ShiftRight:
    return a >> op.immediate;
  case Funnel:
    return pair >> op.immediate;
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Permute:
    return permute(pair, c);
  case Choose:
    return (a & ~c) | (b & c);
  case Dot:
    return dot(a, b, c);
  case Decode: {
    auto encoding = static_cast<Encoding>(op.source);
    double number =
        decodeBits(encoding, a & llvm::maskTrailingOnes<uint32_t>(op.immediate),
                   op.immediate);
    return encoding == Encoding::Signed ? static_cast<int32_t>(number)
                                        : asBits(static_cast<float>(number));
  }
  case ToFloat:
    return asBits(static_cast<float>(static_cast<int32_t>(a)));
  case FloatAdd:
    return asBits(asFloat(a) + asFloat(b));
  case FloatSub:
    return asBits(asFloat(a) - asFloat(b));
  case FloatMul:
    return asBits(asFloat(a) * asFloat(b));
  case FloatMulAdd:
    return asBits(std::fma(asFloat(a), asFloat(b), asFloat(c)));
  default:
    ADD_FAILURE() << "a plan with one copy of its tables has no such op";
    return 0;
  }
}

static double getCode(const DecodePlan &plan, uint32_t word, int64_t place) {
  unsigned width = 32 / plan.getCodesPerWord();
  uint32_t bits =
      word >> width * place & llvm::maskTrailingOnes<uint32_t>(width);
  switch (plan.kind) {
  case CodeKind::SignedBytes:
    return static_cast<int8_t>(bits);
  case CodeKind::BiasedBytes:
    EXPECT_LE(bits, plan.largestByte);
    return static_cast<double>(bits - plan.bias);
  case CodeKind::E2M1Nibbles:
    return decodeBits(Encoding::E2M1, bits, width);
  case CodeKind::E4M3Bytes:
    return decodeBits(Encoding::E4M3, bits, width);
  case CodeKind::F16Pair:
    return decodeBits(Encoding::F16, bits, width) * plan.halfFactor;
  case CodeKind::BF16Pair:
    return decodeBits(Encoding::BF16, bits, width) * plan.halfFactor;
  case CodeKind::Float:
    break;
  }
  return asFloat(bits);
}

/// The two terms of an element's value, straight from the format.
static std::pair<double, double>
getExpected(const Format &format, const Planes &planes, int64_t element) {
  SmallVector<const uint8_t *> block;
  for (auto [plane, bytes] : llvm::zip(format.planes, planes))
    block.push_back(&bytes[element / format.block * plane.getBytes()]);
  int64_t index = element % format.block;
  auto ofGroup = [&](const std::optional<Term> &term, double otherwise) {
    return term ? evaluateTerm(format, *term, index / format.group, block)
                : otherwise;
  };
  return {ofGroup(format.scale, 1) *
              evaluateTerm(format, format.code, index, block),
          ofGroup(format.offset, 0)};
}

/// Runs `plan` on random bytes, and returns how many values it could compare.
static int64_t checkPlan(const Format &format, const DecodePlan &plan,
                         int64_t period, std::mt19937 &random) {
  Planes planes;
  for (const Plane &plane : format.planes)
    std::ranges::generate(
        planes.emplace_back(period / format.block * plane.getBytes()),
        [&] { return static_cast<uint8_t>(random()); });
  std::vector<uint32_t> words(plan.program.size());
  for (Word word : plan.program.getNeeded(plan.getResults(0, period))) {
    std::array<uint32_t, 3> operands = {};
    for (auto [value, operand] :
         llvm::zip(operands, plan.program[word].getOperands()))
      value = words[operand];
    words[word] = evaluate(plan.program[word], operands, plan, planes);
  }

  int64_t compared = 0, codes = plan.getCodesPerWord();
  for (int64_t position : llvm::seq(period)) {
    auto ofSegment = [&](ArrayRef<Word> all, float otherwise) {
      return all.empty() ? otherwise
                         : asFloat(words[all[position / plan.segment]]);
    };
    double value = plan.sumFactor * ofSegment(plan.scales, 1) *
                       getCode(plan, words[plan.codes[position / codes]],
                               position % codes) +
                   ofSegment(plan.offsets, 0);
    auto [scaled, offset] =
        getExpected(format, planes, plan.order.getElement(position));
    double size = std::abs(scaled) + std::abs(offset);
    // Random bytes also make scales that no quantizer would.
    if (!(size < 1e30) || (size != 0 && size < 1e-30))
      continue;
    EXPECT_NEAR(value, scaled + offset, 3e-7 * size) << "at " << position;
    ++compared;
  }
  return compared;
}

static int64_t getPeriod(const Format &format) {
  return std::lcm<int64_t>(format.block, 64);
}

namespace {

struct DecodePlanTest : testing::Test {
  DecodePlanTest() { context.loadDialect<BQuantDialect>(); }

  const Format &getBuiltin(StringRef name) {
    return lookupBuiltinFormat(&context, name).getFormat();
  }
  const Format &parse(const std::string &body) {
    return cast<FormatAttr>(
               parseAttribute("#bquant.format<" + body + ">", &context))
        .getFormat();
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
};

TEST_F(DecodePlanTest, GivesTheValuesOfEveryBuiltinFormat) {
  for (auto [seed, name] : llvm::enumerate(getBuiltinFormatNames())) {
    SCOPED_TRACE(name.str());
    std::mt19937 random(seed);
    const Format &format = getBuiltin(name);
    int64_t period = getPeriod(format);
    for (const PlanRequest &request :
         {PlanRequest{period, 32, CodeKind::SignedBytes},
          PlanRequest{period, 8, CodeKind::BiasedBytes, /*keepsE2M1=*/true},
          PlanRequest{.period = period,
                      .bytes = CodeKind::BiasedBytes,
                      .halves = Encoding::BF16},
          PlanRequest{.period = period,
                      .bytes = CodeKind::BiasedBytes,
                      .halves = Encoding::BF16,
                      .scalesHalves = true},
          PlanRequest{.period = period,
                      .bytes = CodeKind::BiasedBytes,
                      .halves = Encoding::F16,
                      .scalesHalves = true}}) {
      DecodePlan plan = makePlan(format, request);
      EXPECT_LE(plan.segment, request.longestSegment);
      int64_t compared = 0;
      for (int draw = 0; draw < 8; ++draw)
        compared += checkPlan(format, plan, period, random);
      EXPECT_GE(compared, 4 * period);
    }
  }
}

TEST_F(DecodePlanTest, ReordersOnlyWithinSegments) {
  for (StringRef name : {"q4_0", "q6_K", "iq2_xs", "nvfp4"}) {
    const Format &format = getBuiltin(name);
    DecodePlan plan = makePlan(format, {getPeriod(format)});
    for (int64_t position : llvm::seq(getPeriod(format))) {
      int64_t element = plan.order.getElement(position);
      EXPECT_EQ(element / plan.segment, position / plan.segment);
      EXPECT_EQ(plan.order.getPosition(element), position);
    }
  }
}

TEST_F(DecodePlanTest, TakesThreeInstructionsForEightNibbles) {
  // In the order of the elements, it would also take two permutes.
  DecodePlan plan = makePlan(
      parse("block = 32, plane p = 16 bytes, code(i) = u4(p, bit 4 * i)"),
      {32});
  ASSERT_EQ(plan.codes.size(), 8U);
  EXPECT_EQ(plan.program.countInstructions(plan.codes), 4U * 3);
  EXPECT_EQ(plan.fallbackReason, "");
}

TEST_F(DecodePlanTest, SaysWhyItFallsBack) {
  const Format &format =
      parse("block = 32, plane p = 66 bytes, scale(g) = f16(p, byte 0), "
            "code(i) = i16(p, byte 2 + 2 * i)");
  DecodePlan plan = makePlan(format, {64});
  EXPECT_EQ(plan.kind, CodeKind::Float);
  EXPECT_NE(plan.fallbackReason, "");
  std::mt19937 random(format.block);
  EXPECT_GT(checkPlan(format, plan, 64, random), 0);
}

} // namespace
