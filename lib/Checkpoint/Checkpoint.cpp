//===- Checkpoint.cpp - The tensors of a model on disk --------------------===//

#include "bquant/Checkpoint/Checkpoint.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace bquant {

SmallVector<ArrayRef<uint8_t>, 1> StoredTensor::getPieces() const {
  if (experts.empty())
    return {data};
  return to_vector<1>(map_range(experts, std::mem_fn(&StoredTensor::data)));
}

uint64_t StoredTensor::getBytes() const {
  return experts.empty() ? data.size()
                         : experts.size() * experts.front()->data.size();
}

std::vector<std::string> Checkpoint::getFiles() const {
  std::vector<std::string> paths = getConfigFiles();
  for (const std::unique_ptr<MemoryBuffer> &file : files)
    paths.emplace_back(file->getBufferIdentifier());
  return paths;
}

std::vector<std::string> Checkpoint::getConfigFiles() const {
  std::vector<std::string> paths;
  for (StringRef name :
       {"config.json", "hf_quant_config.json", "quantize_config.json",
        "quantization_config.json", "quant_config.json"}) {
    SmallString<128> file = sys::path::parent_path(path);
    sys::path::append(file, name);
    if (container == Container::Safetensors && sys::fs::is_regular_file(file))
      paths.emplace_back(file);
  }
  return paths;
}

uint64_t Checkpoint::getOffset(const StoredTensor &tensor) const {
  for (const std::unique_ptr<MemoryBuffer> &file : files)
    if (file->getBufferIdentifier() == tensor.file && !tensor.data.empty())
      return tensor.data.data() - file->getBuffer().bytes_begin();
  return 0;
}

const StoredTensor *Checkpoint::lookup(StringRef name) const {
  for (ArrayRef<StoredTensor> all : {getTensors(), getStacks()}) {
    const StoredTensor *found =
        partition_point(all, [&](const StoredTensor &tensor) {
          return StringRef(tensor.name) < name;
        });
    if (found != all.end() && found->name == name)
      return found;
  }
  return nullptr;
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
