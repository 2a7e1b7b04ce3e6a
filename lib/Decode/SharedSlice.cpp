//===- SharedSlice.cpp - One program for all slices of a period -----------===//

#include "bquant/Decode/SharedSlice.h"

using namespace llvm;

namespace bquant {

using Kind = WordOp::Kind;

namespace {

/// One word of each slice.
using Tuple = std::vector<Word>;

/// Walks back from the results while all slices do the same.
class Unifier {
public:
  Unifier(const WordProgram &period, SharedSlice &shared)
      : period(period), shared(shared), program(shared.plan.program) {}

  Word unify(const Tuple &words) {
    if (auto found = known.find(words); found != known.end())
      return found->second;
    Word word = build(words);
    return known[words] = word;
  }

private:
  template <typename Get>
  Tuple project(const Tuple &words, Get get) const {
    Tuple parts;
    for (Word word : words)
      parts.push_back(get(period[word]));
    return parts;
  }
  Tuple getOperands(const Tuple &words, unsigned index) const {
    return project(words, [&](const WordOp &op) { return op.operands[index]; });
  }
  Tuple getImmediates(const Tuple &words) const {
    return project(words, [](const WordOp &op) { return op.immediate; });
  }
  bool haveOneKind(const Tuple &words) const {
    return all_of(words, [&](Word word) {
      return period[word].kind == period[words[0]].kind &&
             period[word].source == period[words[0]].source;
    });
  }

  Word build(const Tuple &words);
  Word getNumber(const Tuple &values);
  Word getLoad(const Tuple &words);
  std::optional<Word> getField(const Tuple &words);

  const WordProgram &period;
  SharedSlice &shared;
  WordProgram &program;
  std::map<Tuple, Word> known;
};

} // namespace

template <typename T>
static uint32_t findOrAdd(std::vector<T> &all, const T &one) {
  auto index = static_cast<uint32_t>(find(all, one) - all.begin());
  if (index == all.size())
    all.push_back(one);
  return index;
}

Word Unifier::getNumber(const Tuple &values) {
  if (all_equal(values))
    return program.constant(values[0]);
  return program.add({Kind::Parameter, findOrAdd(shared.parameters, values)});
}

Word Unifier::getLoad(const Tuple &words) {
  SharedSlice::Source source = {period[words[0]].source, getImmediates(words)};
  uint32_t first = *min_element(source.distances);
  for (uint32_t &distance : source.distances)
    distance -= first;
  return program.add({Kind::Load, first, findOrAdd(shared.sources, source)});
}

/// For masked words that are shifted by different amounts. Under a mask, a
/// shift is as good as a rotation.
std::optional<Word> Unifier::getField(const Tuple &words) {
  Tuple shifted = getOperands(words, 0), lows, highs, amounts;
  if (haveOneKind(shifted) && (period[shifted[0]].kind == Kind::Load ||
                               all_equal(getImmediates(shifted))))
    return std::nullopt;
  for (auto [word, source] : zip(words, shifted)) {
    const WordOp &op = period[source];
    uint32_t mask = period.getConstant(period[word].operands[1]).value_or(~0U);
    uint32_t amount = 0;
    if (op.kind == Kind::Funnel ||
        (op.kind == Kind::ShiftRight && mask >> (32 - op.immediate) == 0))
      amount = op.immediate;
    else if (op.kind == Kind::ShiftLeft && mask << (32 - op.immediate) == 0)
      amount = 32 - op.immediate;
    lows.push_back(amount ? op.operands[0] : source);
    highs.push_back(op.kind == Kind::Funnel ? op.operands[1] : lows.back());
    amounts.push_back(amount);
  }
  if (lows == shifted)
    return std::nullopt;
  Word window = program.add(
      {Kind::Slide, 0, 0, {unify(lows), unify(highs), getNumber(amounts)}});
  return program.add({Kind::And, 0, 0, {window, unify(getOperands(words, 1))}});
}

Word Unifier::build(const Tuple &words) {
  WordOp op = period[words[0]];
  if (haveOneKind(words)) {
    if (op.kind == Kind::Constant)
      return getNumber(getImmediates(words));
    if (op.kind == Kind::Load)
      return getLoad(words);
    if (op.kind == Kind::And)
      if (std::optional<Word> field = getField(words))
        return *field;
    if (all_equal(getImmediates(words))) {
      for (unsigned index : seq(op.getOperands().size()))
        op.operands[index] = unify(getOperands(words, index));
      return op.kind == Kind::Lookup
                 ? program.lookup(period.getViews()[op.source], op.operands[0])
                 : program.add(op);
    }
  }
  for (auto [inputs, word] : zip_equal(shared.inputs, words))
    inputs.push_back(word);
  return program.add(
      {Kind::Input, static_cast<uint32_t>(shared.inputs.front().size() - 1)});
}

SharedSlice shareSlices(const DecodePlan &plan, int64_t slice,
                        SegmentSplit split) {
  SharedSlice shared = {plan};
  shared.plan.program = {};
  shared.plan.segment /= split.lanes;
  int64_t perWord = plan.getCodesPerWord();
  int64_t slices = std::ssize(plan.codes) * perWord / slice;
  shared.inputs.resize(slices);
  Unifier unifier(plan.program, shared);
  auto share = [&](std::vector<Word> DecodePlan::*results, int64_t count,
                   function_ref<int64_t(int64_t index, int64_t lane)> find) {
    (shared.plan.*results).clear();
    int64_t together = std::ssize(plan.*results) * split.lanes / slices;
    for (int64_t index : seq(count)) {
      Tuple words;
      for (int64_t part : seq(slices))
        words.push_back((plan.*results)[part / split.lanes * together +
                                        find(index, part % split.lanes)]);
      (shared.plan.*results).push_back(unifier.unify(words));
    }
  };

  // The order of the shared plan is that of the lanes' runs side by side.
  ElementOrder &order = shared.plan.order;
  if (split.swapsBatches)
    std::swap(order.bits[3], order.bits[4]);
  share(&DecodePlan::codes, slice / perWord, [&](int64_t index, int64_t lane) {
    int64_t own = index * perWord;
    int64_t position =
        (own / split.run * split.lanes + lane) * split.run + own % split.run;
    return plan.order.getPosition(order.getElement(position)) / perWord;
  });
  for (std::vector<Word> DecodePlan::*results :
       {&DecodePlan::scales, &DecodePlan::offsets, &DecodePlan::zeros})
    share(results, std::ssize(plan.*results) * split.lanes / slices,
          [](int64_t index, int64_t) { return index; });

  shared.plan.views.clear();
  ArrayRef<TableView> views = plan.program.getViews();
  for (const TableView &view : shared.plan.program.getViews())
    shared.plan.views.push_back(plan.views[find(views, view) - views.begin()]);
  return shared;
}

} // namespace bquant
