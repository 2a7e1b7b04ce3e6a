//===- BitLayout.cpp - What each bit of a block is for --------------------===//

#include "BitLayout.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <array>
#include <set>

using namespace llvm;

namespace bquant {

/// "scale", "offset" or "code", and its index.
using Use = std::pair<StringRef, int64_t>;
using BitUses = std::set<Use>;
using ByteUses = std::array<BitUses, 8>;
/// For each bit, how far the indices move from one byte to the next.
using Steps = std::array<int64_t, 8>;

static void markUses(const Term &term, unsigned plane, Use use,
                     std::vector<ByteUses> &bytes) {
  int64_t position = term.index ? evaluateIndex(term.index, use.second) : 0;
  if (term.kind == Term::Kind::Piecewise) {
    bool isFirst = static_cast<double>(position) < term.value;
    return markUses(term.operands[isFirst ? 0 : 1], plane, use, bytes);
  }
  if (term.kind == Term::Kind::Field && term.source == plane)
    for (int64_t bit = position; bit < position + term.width; ++bit)
      bytes[bit / 8][bit % 8].insert(use);
  for (const Term &operand : term.operands)
    markUses(operand, plane, use, bytes);
}

static std::vector<ByteUses> getUses(const Format &format, unsigned plane) {
  std::vector<ByteUses> bytes(
      divideCeil(format.getBlockBits(format.planes[plane]), 8));
  for (int64_t group = 0; group < format.block / format.group; ++group) {
    if (format.scale)
      markUses(*format.scale, plane, {"scale", group}, bytes);
    if (format.offset)
      markUses(*format.offset, plane, {"offset", group}, bytes);
  }
  for (int64_t element = 0; element < format.block; ++element)
    markUses(format.code, plane, {"code", element}, bytes);
  return bytes;
}

/// The steps that lead from one byte's uses to the other's, if any do.
static std::optional<Steps> getSteps(const ByteUses &from, const ByteUses &to) {
  Steps steps{};
  for (auto [before, after, step] : zip_equal(from, to, steps)) {
    if (!before.empty() && !after.empty())
      step = after.begin()->second - before.begin()->second;
    BitUses moved;
    for (auto [role, index] : before)
      moved.emplace(role, index + step);
    if (moved != after)
      return std::nullopt;
  }
  return steps;
}

static std::string describeRange(int64_t first, int64_t last) {
  return first == last ? itostr(first) : itostr(first) + "-" + itostr(last);
}

static std::string describeUses(const BitUses &uses) {
  std::string text;
  StringRef previous;
  for (auto [role, first] : uses) {
    if (uses.contains({role, first - 1}))
      continue;
    int64_t last = first;
    while (uses.contains({role, last + 1}))
      ++last;
    text += text.empty() ? "" : ", ";
    text += role == previous ? "" : role.str() + " ";
    text += describeRange(first, last);
    previous = role;
  }
  return text.empty() ? "unused" : text;
}

static void printRow(raw_ostream &os, StringRef bytes, StringRef bits,
                     StringRef uses) {
  os << formatv("  {0,-9} {1,-5} {2}\n", bytes, bits, uses);
}

static void printBytes(raw_ostream &os, StringRef bytes, const ByteUses &uses,
                       const Steps &steps) {
  for (int first = 0, bit = 0; bit < 8; ++bit) {
    if (bit < 7 && uses[bit + 1] == uses[bit] && steps[bit + 1] == steps[bit])
      continue;
    std::string text = describeUses(uses[bit]);
    if (steps[bit] != 0)
      text +=
          formatv(" ({0}{1} each byte)", steps[bit] > 0 ? "+" : "", steps[bit]);
    printRow(os, first == 0 ? bytes : "", describeRange(first, bit), text);
    first = bit + 1;
  }
}

void printBitLayout(raw_ostream &os, const Format &format) {
  for (auto [position, plane] : enumerate(format.planes)) {
    os << "\nplane " << plane.name;
    if (!format.hasPlainPlanes())
      os << " = " << describeCells(format, plane);
    os << '\n';
    if (plane.kind == Plane::Kind::Index)
      continue;
    printRow(os, "bytes", "bits", "read by");
    std::vector<ByteUses> bytes = getUses(format, position);
    for (int64_t first = 0, last = 0; first < std::ssize(bytes);
         first = ++last) {
      // Bytes that continue a pattern share their rows.
      std::optional<Steps> steps;
      for (; last + 1 < std::ssize(bytes); ++last) {
        std::optional<Steps> next = getSteps(bytes[last], bytes[last + 1]);
        if (!next || (steps && next != steps))
          break;
        steps = next;
      }
      printBytes(os, describeRange(first, last), bytes[first],
                 steps.value_or(Steps{}));
    }
  }
}

} // namespace bquant
