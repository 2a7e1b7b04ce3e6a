//===- DecodePlan.cpp - How a thread decodes a run of elements ------------===//

#include "bquant/Decode/DecodePlan.h"

#include "BytePlanner.h"
#include "OverlayPlanner.h"
#include "ScalePlanner.h"
#include "ZeroPoint.h"
#include "bquant/Format/Encodings.h"
#include "llvm/ADT/APFloat.h"
#include <bit>
#include <numeric>

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

int64_t ElementOrder::getElement(int64_t position) const {
  int64_t element = position >> bits.size() << bits.size();
  for (auto [from, to] : enumerate(bits))
    element |= (position >> from & 1) << to;
  return element ^ flips;
}

int64_t ElementOrder::getPosition(int64_t element) const {
  int64_t position = element >> bits.size() << bits.size();
  for (auto [to, from] : enumerate(bits))
    position |= ((element ^ flips) >> from & 1) << to;
  return position;
}

bool DecodePlan::hasBytesBelow(int64_t limit) const {
  auto least = static_cast<double>(bias);
  return kind == CodeKind::BiasedBytes && largestByte < limit &&
         (zeros.empty() ||
          (least + zeroRange.min >= 0 &&
           least + zeroRange.max < static_cast<double>(limit)));
}

int64_t DecodePlan::getCodesPerWord() const {
  if (kind == CodeKind::Float)
    return 1;
  if (kind == CodeKind::E2M1Nibbles)
    return 8;
  return kind == CodeKind::F16Pair || kind == CodeKind::BF16Pair ? 2 : 4;
}

std::vector<Word> DecodePlan::getResults(int64_t first, int64_t count) const {
  std::vector<Word> results;
  auto add = [&](ArrayRef<Word> words, int64_t positions) {
    if (!words.empty())
      append_range(results, words.slice(first / positions, count / positions));
  };
  add(codes, getCodesPerWord());
  add(scales, segment);
  add(offsets, segment);
  add(zeros, segment);
  return results;
}

bool hasSegments(const Format &format) {
  return (!format.scale && !format.offset) ||
         format.group % BytePlanner::kBatch == 0;
}

/// The zero point, if the codes are bytes without it. One that fits a nibble
/// beside a codebook's entry is looked up with that, for nothing.
static std::optional<ZeroPoint> findByteZeroPoint(const Format &format) {
  std::optional<ZeroPoint> found =
      hasSegments(format) ? findZeroPoint(format) : std::nullopt;
  if (!found || !getIntegerCodes(found->rest))
    return std::nullopt;
  std::optional<CodeFunction> whole =
      expectedToOptional(getCodeFunction(format, 1));
  if (whole && whole->getWidth() <= 4 && getIntegerCodes(format) &&
      any_of(whole->leaves.front(), std::mem_fn(&Leaf::isRank)))
    return std::nullopt;
  return found;
}

bool hasByteCodes(const Format &format) {
  return hasSegments(format) &&
         (getIntegerCodes(format) || findByteZeroPoint(format));
}

/// Whether a code is the entry of a list that a few raw bits choose.
static bool hasShortList(const Format &format) {
  constexpr unsigned kWidestCode = 4;
  const Term &code = format.code;
  if (code.kind != Term::Kind::Lookup || !hasSegments(format))
    return false;
  const Term &row = code.operands[0];
  return format.tables[code.source].columns == 1 && row.width <= kWidestCode &&
         (row.kind == Term::Kind::Field || row.kind == Term::Kind::Concat);
}

bool hasPairTable(const Format &format) {
  return hasShortList(format) && format.code.isFloat &&
         !getIntegerCodes(format);
}

bool hasExactPairs(const Format &format) {
  // Fewer pairs have a bank each, and get no copies.
  return hasShortList(format) && format.code.operands[0].width > 2 &&
         getPrecision(format, format.code).fits(Encoding::BF16);
}

int64_t getSegment(const Format &format, int64_t longestSegment) {
  if (!hasSegments(format) || (!format.scale && !format.offset))
    return longestSegment;
  return std::gcd(format.group, longestSegment);
}

static std::vector<Word> planBytes(TermPlanner &terms, const BytePlanner &bytes,
                                   const ElementOrder &order, int64_t count) {
  std::vector<Word> words;
  for (int64_t first = 0; first < count; first += BytePlanner::kBatch) {
    SmallVector<int64_t> elements;
    for (int64_t position : seq(first, first + BytePlanner::kBatch))
      elements.push_back(order.getElement(position));
    append_range(words, bytes.plan(terms, elements));
  }
  return words;
}

static unsigned getCost(const Format &format, const BytePlanner &bytes,
                        const ElementOrder &order) {
  // Lanes that look up different rows collide in shared memory.
  constexpr unsigned kLookupCost = 3;
  WordProgram program;
  TermPlanner terms(format, program);
  std::vector<Word> words =
      planBytes(terms, bytes, order, int64_t{1} << order.bits.size());
  auto isLookup = [&](Word word) { return program[word].kind == Kind::Lookup; };
  return program.countInstructions(words) +
         kLookupCost * count_if(program.getNeeded(words), isLookup);
}

/// Tries every choice of the three bits that vary within a batch.
static std::pair<ElementOrder, unsigned>
chooseOrder(const Format &format, const BytePlanner &bytes, int64_t segment) {
  ElementOrder order = {to_vector<5>(seq(Log2_64(segment)))};
  std::pair best(order, getCost(format, bytes, order));
  if (!bytes.isWordParallel())
    return best;
  do {
    if (!is_sorted(drop_begin(order.bits, 3)))
      continue;
    // Spreading a byte over nibbles by one multiplication reverses its halves.
    for (unsigned flips : {0, 3}) {
      order.flips = flips;
      if (unsigned cost = getCost(format, bytes, order); cost < best.second)
        best = {order, cost};
    }
  } while (std::next_permutation(order.bits.begin(), order.bits.end()));
  return best;
}

/// Returns the unit of the codes, and sets `excess` to what signed bytes hold
/// beyond theirs.
static double planIntegerCodes(TermPlanner &terms, const PlanRequest &request,
                               const IntegerCodes &codes,
                               const DecodePlan *like, DecodePlan &plan,
                               int64_t &excess) {
  const Format &format = terms.format;
  std::optional<CodeFunction> function;
  if (Error error = getCodeFunction(format, codes.unit).moveInto(function))
    plan.fallbackReason = toString(std::move(error));

  std::optional<BytePlanner> best;
  unsigned bestCost = 0;
  for (CodeKind kind : {CodeKind::SignedBytes, CodeKind::BiasedBytes}) {
    if (request.bytes.value_or(kind) != kind || (like && like->kind != kind) ||
        (!request.bytes && kind == CodeKind::SignedBytes &&
         !codes.fitsSignedByte()))
      continue;
    BytePlanner bytes(format, codes, function ? &*function : nullptr,
                      kind == CodeKind::SignedBytes, request.permutesBytes);
    auto [order, cost] = like ? std::pair(like->order, 0U)
                              : chooseOrder(format, bytes, plan.segment);
    if (best && cost >= bestCost)
      continue;
    best.emplace(bytes);
    bestCost = cost;
    plan.kind = kind;
    plan.order = order;
  }
  if (function && !best->isWordParallel())
    plan.fallbackReason = "a code of more than 4 bits is not linear in them";
  plan.codes = planBytes(terms, *best, plan.order, request.period);
  (plan.kind == CodeKind::SignedBytes ? excess : plan.bias) = best->getBias();
  plan.largestByte = best->getLargestByte();
  return best->getUnit();
}

/// The kind of word that holds several codes once their stored bits are moved
/// into it.
static std::optional<CodeKind> getStoredKind(const Term &code) {
  if (code.kind != Term::Kind::Decode)
    return std::nullopt;
  switch (code.encoding) {
  case Encoding::E2M1:
    return CodeKind::E2M1Nibbles;
  case Encoding::E4M3:
    return CodeKind::E4M3Bytes;
  case Encoding::F16:
    return CodeKind::F16Pair;
  case Encoding::BF16:
    return CodeKind::BF16Pair;
  case Encoding::F32:
    return CodeKind::Float;
  default:
    return std::nullopt;
  }
}

static void planStoredCodes(TermPlanner &terms, int64_t period,
                            DecodePlan &plan) {
  const Format &format = terms.format;
  auto width = static_cast<int>(format.code.width);
  for (int64_t element = 0; element < period;) {
    SmallVector<BitMove> moves;
    for (int start = 0; start < 32; start += width, ++element)
      for (int bit = 0; bit < width; ++bit)
        terms.moveBit(format.code.operands[0],
                      {element / format.block, element % format.block}, bit,
                      start + bit, moves);
    plan.codes.push_back(gatherBits(plan.program, moves));
  }
}

/// Two codes are looked up together: those whose bits are cheapest to join.
static void planPairs(TermPlanner &terms, int64_t period, DecodePlan &plan) {
  const Format &format = terms.format;
  auto planAll = [&](TermPlanner &planner, const ElementOrder &order,
                     int64_t count) {
    std::vector<Word> words;
    for (int64_t first = 0; first < count; first += 2) {
      int64_t low = order.getElement(first), high = order.getElement(first + 1);
      words.push_back(
          planner.getPair(format.code, {low / format.block, low % format.block},
                          {high / format.block, high % format.block}));
    }
    return words;
  };
  unsigned least = UINT_MAX;
  ElementOrder order = {to_vector<5>(seq(Log2_64(plan.segment)))};
  for (unsigned &bit : order.bits) {
    std::swap(bit, order.bits.front());
    for (unsigned flips : {0U, 1U << order.bits.front()}) {
      order.flips = flips;
      WordProgram program;
      TermPlanner planner(format, program);
      unsigned cost =
          program.countInstructions(planAll(planner, order, plan.segment));
      if (cost < least)
        std::tie(least, plan.order) = std::pair(cost, order);
    }
  }
  plan.kind = CodeKind::BF16Pair;
  plan.codes = planAll(terms, plan.order, period);
  // Scales are looked up too seldom to be worth the room.
  if (plan.program.getViews().front().copies > 1)
    terms.tableCopies = 1;
}

static Word planGroupTerm(TermPlanner &terms, const std::optional<Term> &term,
                          double absent, int64_t element, double unit = 1) {
  const Format &format = terms.format;
  if (!term)
    return terms.program.floatConstant(absent * unit);
  return planScale(
      terms, *term,
      {element / format.block, element % format.block / format.group}, unit);
}

static void planFloatCodes(TermPlanner &terms, int64_t period,
                           DecodePlan &plan) {
  const Format &format = terms.format;
  for (int64_t element : seq(period)) {
    Word code = terms.getFloat(
        format.code, {element / format.block, element % format.block});
    if (!hasSegments(format)) {
      code = plan.program.binary(
          Kind::FloatMul, code, planGroupTerm(terms, format.scale, 1, element));
      code =
          plan.program.binary(Kind::FloatAdd, code,
                              planGroupTerm(terms, format.offset, 0, element));
    }
    plan.codes.push_back(code);
  }
  plan.fallbackReason =
      format.findIndexPlane()
          ? "each follows an index, until bquant.relayout sorts them"
      : hasSegments(format)
          ? "its codes are not small multiples of one power of two"
          : "a group is not a multiple of 8 elements";
}

static void planSegments(TermPlanner &terms, int64_t period, double unit,
                         int64_t excess, DecodePlan &plan) {
  const Format &format = terms.format;
  WordProgram &program = plan.program;
  for (int64_t element = 0; element < period; element += plan.segment) {
    Word scale = planGroupTerm(terms, format.scale, 1, element, unit);
    if (format.scale || unit != 1)
      plan.scales.push_back(scale);
    Word offset = planGroupTerm(terms, format.offset, 0, element);
    if (excess != 0)
      offset = program.binary(
          Kind::FloatSub, offset,
          program.binary(Kind::FloatMul, scale,
                         program.floatConstant(static_cast<double>(excess))));
    if (format.offset || excess != 0 || plan.pendingExcess != 0)
      plan.offsets.push_back(offset);
  }
}

/// Floats subtract a zero point as they are made. For integer products, it
/// joins the offset.
static void planZeros(TermPlanner &terms, const Term &zero,
                      const PlanRequest &request, DecodePlan &plan) {
  const Format &format = terms.format;
  WordProgram &program = plan.program;
  plan.zeroRange = getRange(format, zero);
  for (int64_t segment : seq(request.period / plan.segment)) {
    int64_t element = segment * plan.segment;
    Site site{element / format.block, element % format.block};
    if (request.bytes == CodeKind::BiasedBytes) {
      plan.zeros.push_back(terms.getValue(zero, site));
      continue;
    }
    plan.offsets.resize(request.period / plan.segment,
                        program.floatConstant(0));
    Word scale = planGroupTerm(terms, format.scale, 1, element);
    plan.offsets[segment] = program.binary(
        Kind::FloatSub, plan.offsets[segment],
        program.binary(Kind::FloatMul, scale, terms.getFloat(zero, site)));
  }
}

static uint32_t roundToBF16(double value) {
  APFloat number(value);
  bool losesInfo = false;
  number.convert(APFloat::BFloat(), APFloat::rmNearestTiesToEven, &losesInfo);
  return number.bitcastToAPInt().getZExtValue();
}

static std::vector<uint32_t> getEntries(const Format &format,
                                        const TableView &view) {
  if (!view.entries.empty())
    return view.entries;
  const Table &table = format.tables[view.table];
  std::vector<uint32_t> entries;
  std::vector<double> distinct = getDistinctValues(table);
  auto encode = [&](double value) -> uint32_t {
    if (!view.byRank.empty())
      return view.byRank[lower_bound(distinct, value) - distinct.begin()];
    if (table.isFloat)
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    return static_cast<int64_t>(value);
  };
  for (int64_t row : seq(view.getRows(format))) {
    uint32_t &entry = entries.emplace_back();
    if (view.pairBits != 0)
      entry = roundToBF16(table.at(row % (1 << view.pairBits), 0)) |
              roundToBF16(table.at(row >> view.pairBits, 0)) << 16;
    for (const TableView::Column &column : view.columns)
      entry |= encode(table.at(row, column.index)) << column.bit;
  }
  return entries;
}

static void appendEntries(const Format &format, const TableView &view,
                          std::vector<uint8_t> &data) {
  for (uint32_t entry : getEntries(format, view))
    for (unsigned byte : seq(view.entryBytes))
      data.push_back(entry >> (8 * byte));
  data.resize(alignTo(data.size(), 16));
}

/// Even an ordinary number may be subnormal in f32, as the least e8m0 is.
static bool hasSubnormalScales(const Format &format, double unit) {
  return format.scale && getPrecision(format, *format.scale).step * unit <
                             std::numeric_limits<float>::min();
}

DecodePlan makePlan(const Format &whole, const PlanRequest &request,
                    const DecodePlan *like) {
  std::optional<ZeroPoint> zeroPoint = findByteZeroPoint(whole);
  const Format &format = zeroPoint ? zeroPoint->rest : whole;
  DecodePlan plan;
  plan.segment = getSegment(format, request.longestSegment);
  TermPlanner terms(format, plan.program, request.tableCopies);
  double unit = 1;
  int64_t excess = 0;
  std::optional<IntegerCodes> integers = getIntegerCodes(format);
  std::optional<CodeKind> stored = getStoredKind(format.code);
  std::optional<Encoding> overlaid = findOverlay(format.code, request);
  // Biased bytes are on their way to being floats.
  if ((request.keepsE2M1 && stored == CodeKind::E2M1Nibbles) ||
      (request.bytes == CodeKind::BiasedBytes && overlaid && !zeroPoint))
    integers.reset();
  // Only lookups that do not collide are faster than permutes.
  if ((request.halves == Encoding::BF16 && request.tableCopies > 1 &&
       hasExactPairs(format)) ||
      (request.roundsTable && hasPairTable(format))) {
    planPairs(terms, request.period, plan);
  } else if (hasSegments(format) && integers) {
    unit = planIntegerCodes(terms, request, *integers, like, plan, excess);
  } else if (hasSegments(format) && overlaid) {
    unit = planOverlay(terms, request, *overlaid, like, plan);
  } else if (hasSegments(format) && stored) {
    plan.kind = *stored;
    planStoredCodes(terms, request.period, plan);
  } else {
    planFloatCodes(terms, request.period, plan);
  }
  if (hasSegments(format)) {
    if (request.flushesScales && hasSubnormalScales(format, unit)) {
      plan.pendingUnit = std::exchange(unit, 1);
      plan.pendingExcess = std::exchange(excess, 0);
    }
    planSegments(terms, request.period, unit, excess, plan);
  }
  if (zeroPoint)
    planZeros(terms, zeroPoint->zero, request, plan);

  for (const TableView &view : plan.program.getViews()) {
    int64_t start = std::ssize(plan.tableData);
    appendEntries(format, view, plan.tableData);
    int64_t bytes = std::ssize(plan.tableData) - start;
    plan.views.push_back({start, bytes, plan.tableBytes});
    plan.tableBytes += bytes * view.copies;
  }
  return plan;
}

} // namespace bquant
