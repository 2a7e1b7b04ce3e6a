//===- Gguf.h - Finds a tensor in a mapped GGUF file ------------*- C++ -*-===//
//
// An engine has its own loader. This one is just enough for one file.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EXAMPLES_ENGINE_GGUF_H
#define BQUANT_EXAMPLES_ENGINE_GGUF_H

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

class GgufReader {
public:
  explicit GgufReader(std::span<const char> file) : file(file) {}

  /// The file from the first byte of the tensor `name` on.
  std::span<const char> find(std::string_view name) {
    position = 0;
    if (take(4) != "GGUF" || read<uint32_t>() - 2 > 1)
      throw std::runtime_error(
          "not a little-endian GGUF file of version 2 or 3");
    uint64_t tensors = read<uint64_t>(), keys = read<uint64_t>(),
             alignment = 32;
    for (; keys > 0; --keys) {
      std::string_view key = readString();
      if (uint32_t type = read<uint32_t>(); key == "general.alignment")
        alignment = read<uint32_t>();
      else
        skipValue(type);
    }
    std::optional<uint64_t> found;
    for (; tensors > 0; --tensors) {
      bool isWanted = readString() == name;
      take(uint64_t{8} * read<uint32_t>() + 4); // Its shape and its type.
      if (uint64_t offset = read<uint64_t>(); isWanted)
        found = offset;
    }
    if (!found || alignment == 0)
      throw std::runtime_error("the file has no tensor '" + std::string(name) +
                               "'");
    take((alignment - position % alignment) % alignment);
    take(*found);
    return file.subspan(position);
  }

private:
  std::string_view take(uint64_t bytes) {
    if (bytes > file.size() - position)
      throw std::runtime_error("the GGUF file is cut short");
    position += bytes;
    return {file.data() + position - bytes, bytes};
  }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view readString() { return take(read<uint64_t>()); }

  void skipValue(uint32_t type) {
    constexpr uint32_t kString = 8, kArray = 9;
    constexpr uint8_t kBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    if (type >= std::size(kBytes))
      throw std::runtime_error("the GGUF file has a value of unknown type");
    take(kBytes[type]);
    if (type == kString)
      readString();
    if (type == kArray) {
      auto element = read<uint32_t>();
      for (auto count = read<uint64_t>(); count > 0; --count)
        skipValue(element);
    }
  }

  std::span<const char> file;
  uint64_t position = 0;
};

#endif // BQUANT_EXAMPLES_ENGINE_GGUF_H
