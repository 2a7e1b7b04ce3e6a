//===- Settings.cpp - A config's keys, as they hold for a layer -----------===//

#include "bquant/Import/Settings.h"

#include "bquant/Checkpoint/Checkpoint.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

/// Null also where the value is.
static const json::Value *follow(const json::Object &keys, StringRef path) {
  auto [first, rest] = path.split('.');
  const json::Value *value = keys.get(first);
  while (value && !rest.empty()) {
    std::tie(first, rest) = rest.split('.');
    const json::Array *list = value->getAsArray();
    size_t position = 0;
    if (const json::Object *object = value->getAsObject())
      value = object->get(first);
    else if (list && to_integer(first, position) && position < list->size())
      value = &(*list)[position];
    else
      value = nullptr;
  }
  return value && *value != nullptr ? value : nullptr;
}

static std::string getText(const json::Value &value) {
  if (std::optional<StringRef> text = value.getAsString())
    return text->lower();
  std::string text = formatv("{0}", value);
  if (!value.getAsArray())
    return text;
  std::ranges::replace(text, ',', 'x');
  return StringRef(text).trim("[]").str();
}

Expected<std::optional<Setting>>
LayerSettings::find(ArrayRef<std::string> keys) const {
  for (size_t depth : seq(levels.size() + 1)) {
    bool isModel = depth == levels.size();
    std::optional<Setting> found;
    for (const SettingsSource &source : isModel ? models : levels[depth])
      for (StringRef key : keys) {
        if (key.consume_front("/") != isModel)
          continue;
        const json::Value *value = follow(*source.keys, key);
        if (!value)
          continue;
        Setting setting{getText(*value),
                        quoteName(key) + " in " + source.origin, value};
        if (found && found->text != setting.text)
          return createStringError(
              "has " + quoteName(found->text) + " for " + found->origin +
              ", but " + quoteName(setting.text) + " for " + setting.origin);
        found = found.value_or(setting);
      }
    if (found)
      return found;
  }
  return std::nullopt;
}

std::optional<Regex> parsePattern(StringRef pattern) {
  // LLVM's matcher unrolls counted repeats, which nested ones make explode.
  constexpr size_t kLongest = 4096;
  if (pattern.size() > kLongest || pattern.contains('{'))
    return std::nullopt;
  constexpr std::pair<StringLiteral, StringLiteral> kSpellings[] = {
      {"(?:", "("},
      {"\\A", "^"},
      {"\\Z", "$"},
      {"\\d", "[0-9]"},
      {"\\w", "[[:alnum:]_]"}};
  std::string portable;
  for (bool isInSet = false; !pattern.empty();) {
    const auto *known = find_if(kSpellings, [&](const auto &it) {
      return pattern.starts_with(it.first);
    });
    if (known != std::end(kSpellings) && !isInSet) {
      portable += known->second;
      pattern = pattern.drop_front(known->first.size());
      continue;
    }
    StringRef token = pattern.take_front(pattern.front() == '\\' ? 2 : 1);
    if (pattern.starts_with("(?") ||
        (token.size() == 2 && (isInSet || isAlnum(token.back()))))
      return std::nullopt;
    isInSet = isInSet ? token != "]" : token == "[";
    portable += token;
    pattern = pattern.drop_front(token.size());
  }
  Regex parsed("^(" + portable + ")");
  return parsed.isValid() ? std::optional(std::move(parsed)) : std::nullopt;
}

void ModelSettings::addOverride(StringRef target,
                                const SettingsSource &source) {
  if (target.consume_front("re:")) {
    // A pattern that cannot be read may match any layer, as a class does.
    std::optional<Regex> pattern = parsePattern(target);
    overrides.push_back({pattern ? Rank::Pattern : Rank::Class, "",
                         std::move(pattern), source});
  } else {
    bool isClass = !target.empty() && isUpper(target.front());
    overrides.push_back(
        {isClass ? Rank::Class : Rank::Name, target.str(), {}, source});
  }
}

/// The members of `keys[name]` that are objects, in the order of their names.
static std::map<StringRef, const json::Object *>
getGroups(const json::Object &keys, StringRef name) {
  std::map<StringRef, const json::Object *> groups;
  if (const json::Object *all = keys.getObject(name))
    for (const auto &[key, value] : *all)
      if (const json::Object *group = value.getAsObject())
        groups[key] = group;
  return groups;
}

void ModelSettings::addQuantization(const SettingsSource &source) {
  general.push_back(source);
  for (auto [name, group] : getGroups(*source.keys, "config_groups"))
    if (const json::Array *targets = group->getArray("targets"))
      for (const json::Value &target : *targets)
        addOverride(target.getAsString().value_or(""),
                    {group, quoteName(name) + " of " + source.origin});
  // A minus marks layers that are not quantized.
  for (auto [name, group] : getGroups(*source.keys, "dynamic"))
    if (StringRef pattern = name; !pattern.starts_with("-:")) {
      pattern.consume_front("+:");
      addOverride(("re:" + pattern).str(),
                  {group, "'dynamic' of " + source.origin});
    }
}

LayerSettings ModelSettings::get(StringRef module) const {
  LayerSettings settings{std::vector<SettingsSources>(3), models};
  for (const SettingsSource &source : general)
    if (const json::Object *own = source.keys->getObject(module))
      settings.levels.front().push_back({own, source.origin});
  for (const Override &it : overrides)
    if (it.rank == Rank::Class ||
        (it.pattern ? it.pattern->match(module) : it.name == module))
      settings.levels[to_underlying(it.rank)].push_back(it.source);
  // A layer is in one group, whose silence on a key is not another's word.
  llvm::erase_if(settings.levels, std::mem_fn(&SettingsSources::empty));
  settings.levels.resize(1);
  settings.levels.push_back(general);
  return settings;
}

} // namespace bquant
