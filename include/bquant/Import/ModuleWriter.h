//===- ModuleWriter.h - Products of weights, as IR to edit ------*- C++ -*-===//

#ifndef BQUANT_IMPORT_MODULEWRITER_H
#define BQUANT_IMPORT_MODULEWRITER_H

#include "bquant/Import/Weights.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace bquant {

/// An empty string asks for the default.
struct ImportOptions {
  /// f32, f16 or bf16. The default is f32 for GGUF and bf16 for safetensors.
  std::string activations;
  /// none, q8, nvfp4 or mxfp4. The default is q8 for quantized GGUF tensors.
  std::string quantization;
  /// f32, f16 or bf16. The default is the type of the activations.
  std::string output;
  /// Whether to add a layer's bias, where it has one.
  bool addsBias = true;
  /// Whether weights whose format has an index are multiplied after a function
  /// of their own has sorted their columns.
  bool sortsColumns = false;
};

struct FunctionText {
  std::string signature, body;
};

/// The weights that sorting the columns of `weights` gives.
llvm::Expected<Weights> getSorted(const Model &model, const Weights &weights);

/// Collects one function for each distinct format and shape. The result is
/// text with named values and comments, since people go on to edit it.
class ModuleWriter {
public:
  ModuleWriter(const Model &model, ImportOptions options)
      : model(model), options(std::move(options)) {}

  /// Fails with a reason to follow "it" if the options do not suit `weights`.
  llvm::Error add(const Weights &weights);

  bool empty() const { return functions.empty(); }
  void print(llvm::raw_ostream &os) const;

private:
  struct Function {
    std::string name;
    bool leavesOutBias = false;
    /// They are bound to the first weights that they serve. `sorter` may be
    /// empty.
    FunctionText product, sorter;
    std::vector<llvm::StringRef> served;
  };

  /// How `weights` spell their format; an alias is defined at its first use.
  std::string spellFormat(const Weights &weights);
  std::string getNewName(const std::string &wanted);

  const Model &model;
  ImportOptions options;
  std::vector<Function> functions;
  /// Positions in `functions`, by the text of a function without its names.
  llvm::StringMap<size_t> positions;
  llvm::StringMap<unsigned> nameUses;
  /// The alias of each format that is not built in, by its definition.
  llvm::MapVector<std::string, std::string, llvm::StringMap<unsigned>> aliases;
};

} // namespace bquant

#endif // BQUANT_IMPORT_MODULEWRITER_H
