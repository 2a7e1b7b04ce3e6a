//===- Sizes.cpp - Finds a call's dynamic sizes ---------------------------===//

#include "Sizes.h"
#include "bquant/Runtime/Elements.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

static constexpr size_t kMaxCombinations = 100000;

using Choices = std::map<std::string, std::vector<int64_t>>;

static Expected<Choices> parseChoices(StringRef list) {
  Choices choices;
  std::vector<int64_t> *values = nullptr;
  for (StringRef item : split(list, ',')) {
    StringRef number = item;
    if (item.contains('=')) {
      std::string name = item.split('=').first.trim().str();
      number = item.split('=').second;
      if (choices.contains(name))
        return createStringError("'" + list + "' names " + name + " twice");
      values = name.empty() ? nullptr : &choices[name];
    }
    int64_t value = 0;
    if (!values || number.trim().getAsInteger(10, value) || value < 0)
      return createStringError("expected sizes such as M=128,N=1,8, but got '" +
                               list + "'");
    values->push_back(value);
  }
  return choices;
}

Expected<std::vector<NamedSizes>> parseSizeSweep(ArrayRef<std::string> lists) {
  std::vector<NamedSizes> sweep, open(1);
  for (const std::string &list : lists) {
    Expected<Choices> choices = parseChoices(list);
    if (!choices)
      return choices.takeError();
    if (any_of(make_first_range(*choices), [&](const std::string &name) {
          return open.front().contains(name);
        }))
      append_range(sweep, std::exchange(open, {NamedSizes()}));
    for (const auto &[name, values] : *choices) {
      if (sweep.size() + open.size() * values.size() > kMaxCombinations)
        return createStringError(formatv(
            "the sizes make more than {0} combinations", kMaxCombinations));
      for (NamedSizes &sizes : std::exchange(open, {}))
        for (int64_t value : values) {
          sizes[name] = value;
          open.push_back(sizes);
        }
    }
  }
  append_range(sweep, open);
  return sweep;
}

namespace {
class SizeSolver {
public:
  explicit SizeSolver(size_t count) : values(count, 1), isKnown(count) {}

  void set(size_t symbol, int64_t value) {
    values[symbol] = value;
    isKnown[symbol] = true;
  }
  /// If `size` has just one unknown symbol, gives it the least value at which
  /// `size` reaches `goal`. Sizes of buffers grow with their symbols.
  bool reach(const Size &size, int64_t goal);
  void settle(const Size &size) {
    for (size_t symbol : getUnknowns(size))
      isKnown[symbol] = true;
  }
  const std::vector<int64_t> &getValues() const { return values; }

private:
  SmallSetVector<size_t, 2> getUnknowns(const Size &size) const;

  std::vector<int64_t> values;
  std::vector<bool> isKnown;
};
} // namespace

SmallSetVector<size_t, 2> SizeSolver::getUnknowns(const Size &size) const {
  SmallSetVector<size_t, 2> unknowns;
  if (size.getKind() == Size::Kind::Symbol && !isKnown[size.getValue()])
    unknowns.insert(size.getValue());
  if (size.getKind() > Size::Kind::SmCount) {
    unknowns = getUnknowns(size.getLhs());
    unknowns.insert_range(getUnknowns(size.getRhs()));
  }
  return unknowns;
}

bool SizeSolver::reach(const Size &size, int64_t goal) {
  SmallSetVector<size_t, 2> unknowns = getUnknowns(size);
  if (unknowns.size() != 1)
    return false;
  size_t symbol = unknowns.front();
  int64_t low = 0, high = INT64_MAX;
  while (low < high) {
    values[symbol] = low + (high - low) / 2;
    if (size.evaluate(values, 1).value_or(goal) >= goal)
      high = values[symbol];
    else
      low = values[symbol] + 1;
  }
  set(symbol, low);
  return true;
}

std::vector<int64_t> solveSizes(const Function &function,
                                const NamedSizes &named,
                                ArrayRef<ObservedSize> observed) {
  SizeSolver solver(function.sizes.size());
  for (auto [symbol, name] : enumerate(function.sizes))
    if (named.contains(name))
      solver.set(symbol, named.at(name));
  // A bare symbol is exact, while a count of tiles hides the padding.
  for (const auto &[size, value] : observed)
    if (size.getKind() == Size::Kind::Symbol)
      solver.reach(size, value);
  for (bool learned = true; learned;)
    learned = any_of(observed, [&](const ObservedSize &it) {
      return solver.reach(it.size, it.value);
    });

  for (const Buffer &buffer : function.buffers)
    for (const Size &size : buffer.shape)
      solver.settle(size);
  for (const Buffer &buffer : function.buffers) {
    Size extent = getElementBytes(buffer.type);
    for (auto [size, stride] : reverse(zip(buffer.shape, buffer.strides))) {
      solver.reach(stride, extent.evaluate(solver.getValues(), 1).value_or(0));
      extent = ceilDiv(size * stride, 16) * 16;
    }
  }
  return solver.getValues();
}

Expected<int64_t> evaluateSize(const Size &size, ArrayRef<int64_t> sizes,
                               int64_t smCount) {
  if (std::optional<int64_t> value = size.evaluate(sizes, smCount))
    return *value;
  return createStringError("the sizes are too large");
}

Error setSizes(Operand &operand, ArrayRef<int64_t> sizes) {
  const Buffer &buffer = operand.buffer;
  operand.type = buffer.type;
  operand.shape = operand.strides = {};
  // Strides of zero could hide an overflow of the element count.
  Size count = getElementBytes(ElementType::F64);
  for (auto [size, stride] : zip(buffer.shape, buffer.strides)) {
    count = count * max(size, 1);
    if (Error error =
            evaluateSize(size, sizes).moveInto(operand.shape.emplace_back()))
      return error;
    if (Error error = evaluateSize(stride, sizes)
                          .moveInto(operand.strides.emplace_back()))
      return error;
  }
  if (Error error = evaluateSize(count, sizes).takeError())
    return error;
  return evaluateSize(buffer.bytes, sizes).moveInto(operand.bytes);
}

Error checkRequirements(const Function &function, ArrayRef<int64_t> sizes,
                        int64_t smCount) {
  for (const Requirement &requirement : function.requirements) {
    Expected<int64_t> holds = evaluateSize(requirement.holds, sizes, smCount);
    if (!holds)
      return holds.takeError();
    if (!*holds)
      return createStringError(requirement.message + ", but the sizes are " +
                               formatSizes(function, sizes));
  }
  return Error::success();
}

std::string formatSizes(const Function &function, ArrayRef<int64_t> sizes) {
  SmallVector<std::string> items;
  for (auto [name, value] : zip(function.sizes, sizes))
    items.push_back(name + "=" + itostr(value));
  return join(items, ",");
}

} // namespace bquant
