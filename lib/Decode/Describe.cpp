//===- Describe.cpp - A decode plan, for people ---------------------------===//

#include "bquant/Decode/Describe.h"

#include "bquant/Decode/DecodePlan.h"
#include "bquant/Format/Encodings.h"
#include "llvm/Support/FormatVariadic.h"
#include <numeric>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

static std::string describeWord(const DecodePlan &plan, const Format &format,
                                Word word) {
  const WordOp &op = plan.program[word];
  if (op.kind == Kind::Constant)
    return formatv("{0:x}", op.immediate);
  if (op.kind == Kind::Load)
    return formatv("{0}[{1}]", format.planes[op.source].name, op.immediate);
  return formatv("t{0}", word);
}

static std::string describeOp(const DecodePlan &plan, const Format &format,
                              const WordOp &op) {
  static constexpr std::array kNames = {
      "",     "",       "",      "lookup", "shl",  "shr",  "funnel",
      "and",  "or",     "xor",   "add",    "sub",  "mul",  "prmt",
      "dp4a", "decode", "float", "fadd",   "fsub", "fmul", "fma"};

  SmallVector<std::string> operands;
  if (op.kind == Kind::Lookup)
    operands.push_back(
        format.tables[plan.program.getViews()[op.source].table].name);
  for (Word operand : op.getOperands())
    operands.push_back(describeWord(plan, format, operand));
  if (op.kind == Kind::Decode)
    operands.push_back(
        static_cast<Encoding>(op.source) == Encoding::Signed
            ? "signed"
            : getReaderName(static_cast<Encoding>(op.source), 0));
  else if (op.immediate != 0)
    operands.push_back(std::to_string(op.immediate));
  return formatv("{0} {1}", kNames[static_cast<size_t>(op.kind)],
                 make_range(operands.begin(), operands.end()));
}

static std::string describeCodes(const DecodePlan &plan) {
  switch (plan.kind) {
  case CodeKind::SignedBytes:
    return "4 signed bytes";
  case CodeKind::BiasedBytes:
    return formatv("4 bytes with a bias of {0}", plan.bias);
  case CodeKind::E2M1Nibbles:
    return "8 e2m1";
  case CodeKind::E4M3Bytes:
    return "4 e4m3";
  case CodeKind::F16Pair:
    return plan.halfFactor == 1
               ? "2 f16"
               : formatv("2 f16, times {0:f0}", plan.halfFactor).str();
  case CodeKind::BF16Pair:
    return "2 bf16";
  case CodeKind::Float:
    return "1 f32";
  }
  llvm_unreachable("unknown kind of code");
}

std::string describePlan(const Format &format) {
  int64_t period = std::lcm<int64_t>(format.block, 32);
  DecodePlan plan = makePlan(format, {.period = period, .roundsTable = true});
  std::string text;
  raw_string_ostream os(text);
  if (plan.fallbackReason.empty())
    os << "decoding: word-parallel";
  else
    os << "decoding: element by element, as " << plan.fallbackReason;
  if (hasPairTable(format))
    os << " for bf16 activations, else element by element";
  os << "\neach word of codes: " << describeCodes(plan) << "\n";
  unsigned count = plan.program.countInstructions(plan.getResults(0, period));
  os << formatv("instructions per weight: {0:f2}\n",
                count / static_cast<double>(period));
  os << "table bytes: " << plan.tableData.size() << "\nelement order:";
  for (int64_t position : seq(plan.segment))
    os << " " << plan.order.getElement(position);

  os << "\nthe first " << plan.segment << " elements, from 32-bit words:\n";
  std::vector<Word> results = plan.getResults(0, plan.segment);
  for (Word word : plan.program.getNeeded(results))
    if (!plan.program[word].getOperands().empty())
      os << formatv("  t{0} = {1}\n", word,
                    describeOp(plan, format, plan.program[word]));
  auto list = [&](StringRef name, ArrayRef<Word> words, size_t count) {
    if (words.empty())
      return;
    os << "  " << name << " = ";
    interleaveComma(words.take_front(count), os,
                    [&](Word word) { os << describeWord(plan, format, word); });
    os << "\n";
  };
  list("codes", plan.codes, plan.segment / plan.getCodesPerWord());
  list("scale", plan.scales, 1);
  list("offset", plan.offsets, 1);
  return text;
}

} // namespace bquant
