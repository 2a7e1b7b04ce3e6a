//===- Settings.h - A config's keys, as they hold for a layer ---*- C++ -*-===//

#ifndef BQUANT_IMPORT_SETTINGS_H
#define BQUANT_IMPORT_SETTINGS_H

#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

namespace bquant {

/// Keys, and the file or tensor that they are in.
struct SettingsSource {
  const llvm::json::Object *keys;
  std::string origin;
};
using SettingsSources = std::vector<SettingsSource>;

struct Setting {
  /// In lower case; a list of sizes reads "128x128".
  std::string text;
  /// The key and its file, for messages.
  std::string origin;
  const llvm::json::Value *value = nullptr;
};

struct LayerSettings {
  /// The value of any of `keys` at the first level that has one. A dot leads
  /// into an object or a list, and a key that starts with a slash is the
  /// model's own. It fails, with a reason to follow "it", if two differ.
  llvm::Expected<std::optional<Setting>>
  find(llvm::ArrayRef<std::string> keys) const;

  /// From the most particular to the most general.
  std::vector<SettingsSources> levels;
  SettingsSources models;
};

/// The modules that a pattern in Python's syntax matches from their start on.
/// Empty if only Python reads it.
std::optional<llvm::Regex> parsePattern(llvm::StringRef pattern);

class ModelSettings {
public:
  void addModel(SettingsSource source) { models.push_back(std::move(source)); }
  /// Also takes its keys for some layers only: `config_groups` and `dynamic`.
  void addQuantization(const SettingsSource &source);

  LayerSettings get(llvm::StringRef module) const;

private:
  /// How a group of keys names its layers, the most particular first.
  enum class Rank : uint8_t { Name, Pattern, Class };
  struct Override {
    Rank rank;
    std::string name;
    std::optional<llvm::Regex> pattern;
    SettingsSource source;
  };
  void addOverride(llvm::StringRef target, const SettingsSource &source);

  SettingsSources models, general;
  llvm::SmallVector<Override, 0> overrides;
};

} // namespace bquant

#endif // BQUANT_IMPORT_SETTINGS_H
