//===- ModelConfig.h - What a model says of its storage ---------*- C++ -*-===//
//
// Tensors with the same names, types and shapes may stand for different
// functions. Only config.json, its relatives and the files' metadata tell.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_IMPORT_MODELCONFIG_H
#define BQUANT_IMPORT_MODELCONFIG_H

#include "bquant/Checkpoint/Checkpoint.h"
#include "bquant/Import/Settings.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

namespace bquant {

class ModelConfig {
public:
  /// Errors name the file at fault.
  static llvm::Expected<ModelConfig> read(const Checkpoint &checkpoint);

  /// Fails, with a reason to follow "it", if the model applies something to the
  /// layer of `codes` that an imported function would leave out.
  llvm::Error checkTransforms(const StoredTensor &codes) const;
  /// Likewise, if `codes` may not mean what a scheme of these `methods` says.
  llvm::Error checkScheme(const StoredTensor &codes,
                          llvm::ArrayRef<std::string> methods) const;
  /// The settings that hold for the layer of `codes`.
  LayerSettings getSettings(const StoredTensor &codes) const;

  /// Whether a config names the tool or the scheme that quantized the model.
  bool namesScheme() const { return !schemes.empty(); }
  /// The `model_type` of the model and of each of its parts.
  const llvm::StringSet<> &getModelTypes() const { return modelTypes; }
  /// Of the language model; zero if it is not known.
  int64_t getHiddenSize() const { return hiddenSize; }

private:
  /// Something that a file states, and where, for messages.
  struct Statement {
    std::string value, origin;
  };
  /// An operation on a layer's input or output.
  struct Transform {
    std::string origin;
    /// With neither, it may apply to any layer.
    llvm::StringSet<> tensors;
    std::vector<llvm::Regex> modules;
  };

  void readModel(const llvm::json::Object &model, llvm::StringRef file);
  void readQuantization(llvm::StringRef key, const llvm::json::Value &value,
                        llvm::StringRef file);
  void readTransformConfig(const llvm::json::Value &value,
                           const std::string &origin);
  void readMetadata(const Metadata &metadata);
  void readComfyLayers(llvm::StringRef text);

  std::vector<Statement> schemes;
  /// Each config file, which the settings point into.
  std::vector<std::unique_ptr<llvm::json::Value>> files;
  ModelSettings settings;
  llvm::SmallVector<Transform, 0> transforms;
  /// A key of the header that speaks of quantization in terms that we lack.
  std::string unknownMetadata;
  /// The layers to which it gives a layout that we do know.
  llvm::StringSet<> plainLayers;
  llvm::StringSet<> modelTypes;
  int64_t hiddenSize = 0;
};

} // namespace bquant

#endif // BQUANT_IMPORT_MODELCONFIG_H
