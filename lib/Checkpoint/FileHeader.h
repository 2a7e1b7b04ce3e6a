//===- FileHeader.h - What one file says of its tensors ---------*- C++ -*-===//
//
// The parsers work on bytes and trust none of them. Their errors give the
// cause alone; the caller adds the file's name.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_LIB_CHECKPOINT_FILEHEADER_H
#define BQUANT_LIB_CHECKPOINT_FILEHEADER_H

#include "bquant/Checkpoint/Checkpoint.h"

#include <optional>

namespace bquant {

// These bound the time and memory that a damaged file can cost.
inline constexpr uint64_t kMaxHeaderBytes = 64 << 20;
inline constexpr uint64_t kMaxTensors = 1 << 19;
inline constexpr uint64_t kMaxNameBytes = 1024;
inline constexpr uint64_t kMaxRank = 8;
inline constexpr unsigned kMaxNesting = 8;

struct FileHeader {
  /// In the file's order, without `StoredTensor::file`.
  std::vector<StoredTensor> tensors;
  Metadata metadata;
  /// For a part of a split GGUF model: its position from zero, the number of
  /// parts, and the number of tensors in all of them.
  uint64_t part = 0;
  uint64_t parts = 1;
  std::optional<uint64_t> modelTensors;
};

llvm::Expected<FileHeader> parseGgufHeader(llvm::StringRef bytes);
llvm::Expected<FileHeader> parseSafetensorsHeader(llvm::StringRef bytes);

/// Calls `visit` for each entry of the `weight_map` of a safetensors index.
llvm::Error
parseSafetensorsIndex(llvm::StringRef text,
                      llvm::function_ref<llvm::Error(llvm::StringRef tensor,
                                                     llvm::StringRef shard)>
                          visit);

/// An error if `count` of `what` is over `limit`.
llvm::Error checkLimit(const llvm::Twine &what, uint64_t count, uint64_t limit);

/// The number of elements, or an error if a size is negative or they are too
/// many for any file.
llvm::Expected<uint64_t> countElements(const StoredTensor &tensor);

/// Points `tensor` at `size` bytes from `offset` of a file's data section.
llvm::Error placeTensor(StoredTensor &tensor, llvm::StringRef section,
                        uint64_t offset, uint64_t size);

/// An error if two tensors share a byte.
llvm::Error checkDisjoint(llvm::ArrayRef<StoredTensor> tensors);

} // namespace bquant

#endif // BQUANT_LIB_CHECKPOINT_FILEHEADER_H
