//===- FormatTest.cpp - Evaluating and verifying formats ------------------===//

#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Format/Quantization.h"
#include "bquant/Format/Verification.h"
#include "mlir/AsmParser/AsmParser.h"

#include <gtest/gtest.h>

#include <cmath>
#include <future>
#include <random>

using namespace bquant;
using namespace mlir;

namespace {

struct FormatTest : testing::Test {
  FormatTest() { context.loadDialect<BQuantDialect>(); }

  const Format &getBuiltin(StringRef name) {
    return lookupBuiltinFormat(&context, name).getFormat();
  }
  const Format &withCode(const std::string &code) {
    std::string text = "#bquant.format<block = 4, plane p = 5 bytes, table t = "
                       "dense<[[1, -2], [30, 4]]> : tensor<2x2xi8>, code(i) = ";
    return cast<FormatAttr>(parseAttribute(text + code + ">", &context))
        .getFormat();
  }
  double evaluate(const std::string &code, int64_t index = 0) {
    const uint8_t bytes[] = {0xA5, 0x3C, 0x00, 0xF8, 0x0B};
    const Format &format = withCode(code);
    return evaluateTerm(format, format.code, index, {bytes});
  }
  std::pair<double, double> getBounds(const std::string &code) {
    const Format &format = withCode(code);
    bquant::ValueRange range = getRange(format, format.code);
    return {range.min, range.max};
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
};

TEST_F(FormatTest, IndicesRoundDown) {
  AffineExpr index = getAffineDimExpr(0, &context) - 5;
  EXPECT_EQ(evaluateIndex(index.floorDiv(4), 0), -2);
  EXPECT_EQ(evaluateIndex(index % 4, 0), 3);
}

TEST_F(FormatTest, DecodesTheEdgesOfEachEncoding) {
  EXPECT_EQ(decodeBits(Encoding::Signed, 0xFC, 3), -4);
  EXPECT_EQ(decodeBits(Encoding::Signed, 0x80000000, 32), -0x1p31);
  EXPECT_EQ(decodeBits(Encoding::F16, 0x0001, 16), 0x1p-24);
  EXPECT_EQ(decodeBits(Encoding::F16, 0xFBFF, 16), -65504);
  EXPECT_EQ(decodeBits(Encoding::BF16, 0x3FC0, 16), 1.5);
  EXPECT_EQ(decodeBits(Encoding::E2M1, 0x1, 4), 0.5);
  EXPECT_EQ(decodeBits(Encoding::E2M1, 0xF, 4), -6);
  EXPECT_EQ(decodeBits(Encoding::E4M3, 0x01, 8), 0x1p-9);
  EXPECT_EQ(decodeBits(Encoding::E4M3, 0xFE, 8), -448);
  EXPECT_TRUE(std::isnan(decodeBits(Encoding::E4M3, 0x7F, 8)));
  EXPECT_EQ(decodeBits(Encoding::E8M0, 0, 8), 0x1p-127);
  EXPECT_EQ(decodeBits(Encoding::E8M0, 254, 8), 0x1p127);
  EXPECT_TRUE(std::isnan(decodeBits(Encoding::E8M0, 255, 8)));
}

TEST_F(FormatTest, EvaluatesEachKindOfTerm) {
  EXPECT_EQ(evaluate("u4(p, bit 4 * i)", 1), 0xA);
  EXPECT_EQ(evaluate("u8(p, bit 4)"), 0xCA);
  EXPECT_EQ(evaluate("i32(p, bit 4)"), static_cast<int32_t>(0xBF8003CA));
  EXPECT_EQ(evaluate("f16(concat(u8(p, byte 2), u8(p, byte 1)))"), 1);
  EXPECT_EQ(evaluate("t[u1(p, bit 0), i mod 2] * 2 - 1", 2), 59);
  EXPECT_EQ(evaluate("bit(u8(p, byte 0), i)", 1), 0);
  EXPECT_EQ(evaluate("bit(u8(p, byte 0), i)", 2), 1);
  EXPECT_EQ(evaluate("if i below 2 then 7 else 9", 1), 7);
  EXPECT_EQ(evaluate("if i below 2 then 7 else 9", 2), 9);
}

TEST_F(FormatTest, IntegersAreExactAndFloatsRoundAtEachStep) {
  EXPECT_EQ(evaluate("16777216 + 1 - 16777216"), 1);
  EXPECT_EQ(evaluate("16777216.0 + 1 - 16777216"), 0);
}

TEST_F(FormatTest, BoundsTerms) {
  EXPECT_EQ(getBounds("u4(p, bit 0) - 8"), std::pair(-8.0, 7.0));
  EXPECT_EQ(getBounds("t[0, 0] * (1 - 2 * u1(p, bit i))"),
            std::pair(-30.0, 30.0));
  EXPECT_EQ(getBounds("if i below 1 then i3(p, bit 0) else 9"),
            std::pair(-4.0, 9.0));
  EXPECT_EQ(getBounds("e2m1(p, bit 0) * e4m3(p, bit 0)"),
            std::pair(-2688.0, 2688.0));
}

TEST_F(FormatTest, BuiltinCodesStayWithinTheirBounds) {
  std::mt19937 random(1);
  std::vector<uint8_t> bytes(256);
  for (StringRef name : getBuiltinFormatNames()) {
    SCOPED_TRACE(name.str());
    const Format &format = getBuiltin(name);
    EXPECT_EQ(format.name, name);
    bquant::ValueRange range = getRange(format, format.code);
    if (!format.code.isFloat) {
      EXPECT_TRUE(range.min >= INT8_MIN && range.max <= INT8_MAX);
    }
    std::ranges::generate(bytes, std::ref(random));
    for (int64_t element = 0; element < format.block; ++element) {
      double code = evaluateTerm(format, format.code, element,
                                 {bytes.data(), bytes.data()});
      EXPECT_TRUE(!std::isfinite(code) ||
                  (range.min <= code && code <= range.max));
    }
  }
}

TEST_F(FormatTest, FindsTheRuleOfAWritableFormat) {
  const Format &format = getBuiltin("nvfp4");
  QuantizationRule rule = llvm::cantFail(getQuantizationRule(format));
  EXPECT_EQ(format.planes[rule.codeField->source].name, "codes");
  EXPECT_EQ(format.planes[rule.scaleField->source].name, "scales");
  EXPECT_EQ(rule.codeEncoding, Encoding::E2M1);
  EXPECT_EQ(rule.scaleEncoding, Encoding::E4M3);
  EXPECT_EQ(rule.largestCode, 6);
}

TEST_F(FormatTest, RefusesWhatOnlyAProgramCanBuild) {
  Format format = withCode("u4(p, bit i)");
  format.code.index = format.code.index * format.code.index;
  EXPECT_EQ(toString(verifyFormat(format)),
            "an index may only be multiplied by a constant, and divided by a "
            "positive constant");
  format.code.source = 1;
  EXPECT_EQ(toString(verifyFormat(format)),
            "a term does not have the members of its kind");
  EXPECT_EQ(toString(verifyLayout({2, 2})), "a tiled layout needs an order");
  EXPECT_EQ(toString(verifyLayout({2, 2, getAffineDimExpr(0, &context), 4})),
            "the cells of a tile do not follow from its order");
}

TEST(BuiltinLibraryTest, GivesEveryThreadTheSameAttribute) {
  MLIRContext context;
  context.loadDialect<BQuantDialect>();
  auto lookup = [&] { return lookupBuiltinFormat(&context, "iq1_s"); };
  std::future<FormatAttr> other = std::async(std::launch::async, lookup);
  FormatAttr mine = lookup();
  ASSERT_TRUE(mine);
  EXPECT_TRUE(mine == other.get());
}

} // namespace
