//===- Checkpoint.cpp - The tensors of a model on disk --------------------===//

#include "bquant/Checkpoint/Checkpoint.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

namespace bquant {

bool Checkpoint::hasFile(StringRef file) const {
  return any_of(files, [&](const std::unique_ptr<MemoryBuffer> &mapped) {
    return sys::fs::equivalent(mapped->getBufferIdentifier(), file);
  });
}

const StoredTensor *Checkpoint::lookup(StringRef name) const {
  auto found = partition_point(tensors, [&](const StoredTensor &tensor) {
    return StringRef(tensor.name) < name;
  });
  return found != tensors.end() && found->name == name ? &*found : nullptr;
}

Expected<const StoredTensor &> Checkpoint::get(StringRef name) const {
  if (const StoredTensor *tensor = lookup(name))
    return *tensor;
  return createFileError(
      path, createStringError("there is no tensor " + quoteName(name)));
}

std::string makePrintable(StringRef name) {
  const UTF8 *begin = name.bytes_begin();
  bool isUnicode = isLegalUTF8String(&begin, name.bytes_end()) != 0;
  std::string text;
  for (char c : name) {
    if (isPrint(c) || (isUnicode && !isASCII(c)))
      text += c;
    else
      text += "\\" + toHex(StringRef(&c, 1));
  }
  return text;
}

} // namespace bquant
