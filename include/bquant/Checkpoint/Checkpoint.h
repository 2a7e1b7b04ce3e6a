//===- Checkpoint.h - The tensors of a model on disk ------------*- C++ -*-===//

#ifndef BQUANT_CHECKPOINT_CHECKPOINT_H
#define BQUANT_CHECKPOINT_CHECKPOINT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace bquant {

/// A tensor as its file describes it. It lives as long as its checkpoint.
struct StoredTensor {
  std::string name;
  /// "f32", "f16", "bf16", "f64", "i32", "u8", "f8_e4m3", "f8_e8m0" and so on
  /// in either container. A GGUF block type goes by the name of its built-in
  /// format: "q4_K", "gguf_mxfp4".
  std::string type;
  /// In elements, outermost first.
  llvm::SmallVector<int64_t, 4> shape;
  /// Mapped, little-endian, at any alignment. Empty if the type is unknown.
  llvm::ArrayRef<uint8_t> data;
  /// The path of the file that holds it.
  llvm::StringRef file;
  /// For a stack: the tensor of each expert. It has no `data` of its own.
  std::vector<const StoredTensor *> experts;

  /// Its bytes, in one piece or in one for each expert.
  llvm::SmallVector<llvm::ArrayRef<uint8_t>, 1> getPieces() const;
  uint64_t getBytes() const;
};

/// The keys of a model's headers, each with its text or its list of texts.
/// Numbers and a GGUF file's vocabulary are left out.
using Metadata = std::map<std::string, std::vector<std::string>, std::less<>>;

/// The mapped files of one model. Opening reads only their headers.
class Checkpoint {
public:
  enum class Container : uint8_t { GGUF, Safetensors };

  /// Opens a GGUF file (any part of a split one), a safetensors file, the index
  /// of a sharded model, or a model's folder. Errors name the file at fault.
  static llvm::Expected<Checkpoint> open(llvm::StringRef path);

  Container getContainer() const { return container; }
  llvm::StringRef getPath() const { return path; }

  /// The paths of the files that it maps, and of `getConfigFiles`.
  std::vector<std::string> getFiles() const;
  /// The JSON files beside a safetensors model that say how it is stored.
  std::vector<std::string> getConfigFiles() const;
  const Metadata &getMetadata() const { return metadata; }

  /// All tensors, sorted by name.
  llvm::ArrayRef<StoredTensor> getTensors() const { return tensors; }

  /// Experts that are stored one by one, as if they were stacked: the tensors
  /// "experts.0.w" and "experts.1.w" as "experts.*.w". Sorted by name.
  llvm::ArrayRef<StoredTensor> getStacks() const { return stacks; }

  /// Where the data of `tensor`, which is no stack, starts in its file.
  uint64_t getOffset(const StoredTensor &tensor) const;

  /// The tensor or stack called `name`, or null.
  const StoredTensor *lookup(llvm::StringRef name) const;

  /// The tensor called `name`, or an error that names it and the checkpoint.
  llvm::Expected<const StoredTensor &> get(llvm::StringRef name) const;

private:
  friend class CheckpointReader;
  Checkpoint() = default;

  std::string path;
  Container container = Container::GGUF;
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> files;
  std::vector<StoredTensor> tensors, stacks;
  Metadata metadata;
};

/// A name from a file with its control characters escaped, fit for a terminal.
std::string makePrintable(llvm::StringRef name);

/// The same in quotes, for a message.
inline std::string quoteName(llvm::StringRef name) {
  return "'" + makePrintable(name) + "'";
}

} // namespace bquant

#endif // BQUANT_CHECKPOINT_CHECKPOINT_H
