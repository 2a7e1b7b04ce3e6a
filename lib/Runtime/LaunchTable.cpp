//===- LaunchTable.cpp - A function in the launcher's terms ---------------===//

#include "bquant/Runtime/LaunchTable.h"

#include "bquant/Runtime/launcher.h"
#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <tuple>

namespace bquant {

static_assert(static_cast<int>(LaunchArgument::Kind::Integer) ==
                  BQUANT_INTEGER_ARGUMENT,
              "the launcher's arguments follow LaunchArgument::Kind");

namespace {
/// Writes each expression once, since those of stream-K repeat their parts
/// hundreds of times, and every call computes them.
class SizeEncoder {
public:
  explicit SizeEncoder(std::vector<int64_t> &words) : words(words) {}

  /// Returns the two words that stand for `size` from then on, or nothing.
  std::vector<int64_t> add(const Size &size);

private:
  std::vector<int64_t> &words;
  /// By the operator and the words of its operands.
  std::map<std::vector<int64_t>, int64_t> kept;
};
} // namespace

std::vector<int64_t> SizeEncoder::add(const Size &size) {
  Size::Kind kind = size.getKind();
  auto start = std::ssize(words);
  std::vector<int64_t> key = {static_cast<int64_t>(kind)};
  words.push_back(key.front());
  if (kind == Size::Kind::SmCount)
    return {key.front(), 0};
  if (kind == Size::Kind::Constant || kind == Size::Kind::Symbol) {
    words.push_back(size.getValue());
    return {key.front(), size.getValue()};
  }
  for (const Size *operand : {&size.getLhs(), &size.getRhs()})
    std::ranges::copy(add(*operand), std::back_inserter(key));
  auto found = kept.find(key);
  if (found != kept.end()) {
    words.resize(start);
    words.insert(words.end(), {BQUANT_KEPT, found->second});
    return {BQUANT_KEPT, found->second};
  }
  if (kept.size() == BQUANT_KEPT_SIZES)
    return {};
  return {BQUANT_KEPT, kept.emplace(key, std::ssize(kept)).first->second};
}

static void addText(LaunchTable &table, const std::string &text) {
  table.words.push_back(std::ssize(table.texts));
  table.texts.push_back(text);
}

LaunchTable encodeLaunches(const Function &function) {
  LaunchTable table;
  SizeEncoder sizes(table.words);
  table.words.push_back(std::ssize(function.requirements));
  for (const Requirement &requirement : function.requirements) {
    addText(table, requirement.message);
    sizes.add(requirement.holds);
  }
  for (const Buffer &buffer : function.buffers)
    sizes.add(buffer.bytes);
  sizes.add(function.workspaceBytes);
  table.words.push_back(std::ssize(function.launches));
  for (const Launch &launch : function.launches) {
    addText(table, launch.kernel);
    for (const std::string *bytes : {&launch.shader, &launch.tables}) {
      addText(table, *bytes);
      table.words.push_back(std::ssize(*bytes));
    }
    table.words.insert(table.words.end(),
                       {launch.threads, launch.sharedBytes,
                        launch.waitsForPredecessor, launch.isCopy});
    sizes.add(launch.blocks);
    table.words.push_back(std::ssize(launch.arguments));
    for (const LaunchArgument &argument : launch.arguments) {
      table.words.push_back(static_cast<int64_t>(argument.kind));
      sizes.add(argument.value);
    }
    table.sharedBytes = std::max(table.sharedBytes, launch.sharedBytes);
  }
  return table;
}

CapabilityRange getCapabilities(std::string_view target, bool isCubin) {
  std::string_view number = target.substr(target.find('_') + 1);
  int32_t capability = 0;
  std::from_chars(number.begin(), number.end(), capability);
  if (target.ends_with('a'))
    return {capability, capability};
  if (isCubin || target.ends_with('f'))
    return {capability, capability / 10 * 10 + 9};
  // Hopper's PTX cannot say that a bulk copy stays in its block, and from
  // sm_120 on such a copy is a call into the driver.
  if (capability == 90)
    return {capability, 119};
  return {capability, std::numeric_limits<int32_t>::max()};
}

bool isMoreCapable(std::string_view lhs, std::string_view rhs) {
  auto getRank = [](std::string_view target) {
    return std::tuple(getCapabilities(target, /*isCubin=*/true).min,
                      target.ends_with('a'), target.ends_with('f'),
                      target.starts_with("sm_"));
  };
  return getRank(lhs) > getRank(rhs);
}

std::string_view getBestTarget(int32_t capability) {
  // The first whose cubin runs.
  for (std::string_view target :
       {"sm_121a", "sm_120a", "sm_120f", "sm_103a", "sm_100a", "sm_100f",
        "sm_90a", "sm_89", "sm_86", "sm_80"})
    if (auto [min, max] = getCapabilities(target, /*isCubin=*/true);
        min <= capability && capability <= max)
      return target;
  return runsOn("compute_80", capability) ? "compute_80" : "";
}

bool runsOn(std::string_view target, int32_t capability) {
  CapabilityRange range = getCapabilities(target, /*isCubin=*/false);
  return range.min <= capability && capability <= range.max;
}

} // namespace bquant
