//===- ModuleWriter.h - Products of weights, as IR to edit ------*- C++ -*-===//

#ifndef BQUANT_IMPORT_MODULEWRITER_H
#define BQUANT_IMPORT_MODULEWRITER_H

#include "bquant/Import/Weights.h"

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
};

/// Collects one function for each distinct format and shape. The result is
/// text with named values and comments, since people go on to edit it.
class ModuleWriter {
public:
  ModuleWriter(Checkpoint::Container container, ImportOptions options);

  /// Fails with a reason to follow "it" if the options do not suit `weights`.
  llvm::Error add(const Weights &weights);

  bool empty() const { return functions.empty(); }
  void print(llvm::raw_ostream &os) const;

private:
  struct Function {
    std::string name;
    /// The first that it serves, whose tensors its arguments are bound to.
    Weights weights;
    ImportOptions options;
    std::vector<llvm::StringRef> served;
  };

  bool isGguf;
  ImportOptions options;
  std::vector<Function> functions;
  /// Positions in `functions`, by the text of a function without its names.
  llvm::StringMap<size_t> positions;
  llvm::StringMap<unsigned> nameUses;
};

} // namespace bquant

#endif // BQUANT_IMPORT_MODULEWRITER_H
