//===- Programs.cpp - Compiled programs in the cache ----------------------===//
//
// The cache vouches that the bytes are whole and from this very build, so they
// are plain copies of the fields, with no version and no checks.
//
//===----------------------------------------------------------------------===//

#include "bquant/Cache/Programs.h"

namespace bquant {
namespace {

class Archive {
public:
  /// One that writes.
  Archive() = default;
  explicit Archive(std::string_view input) : input(input), isReading(true) {}

  template <typename... Fields>
  void operator()(Fields &...fields) {
    (transfer(fields), ...);
  }

  std::string output;

private:
  void transferBytes(void *bytes, size_t count) {
    if (!isReading) {
      output.append(static_cast<const char *>(bytes), count);
      return;
    }
    input.remove_prefix(input.copy(static_cast<char *>(bytes), count));
  }

  template <typename T>
    requires std::is_scalar_v<T>
  void transfer(T &value) {
    transferBytes(&value, sizeof value);
  }
  template <typename List>
  void transferLength(List &list) {
    size_t length = list.size();
    transfer(length);
    list.resize(length);
  }
  void transfer(std::string &text) {
    transferLength(text);
    transferBytes(text.data(), text.size());
  }
  template <typename T>
  void transfer(std::vector<T> &list) {
    transferLength(list);
    for (T &element : list)
      transfer(element);
  }

  void transfer(Size &size) {
    Size::Kind kind = size.getKind();
    int64_t value = size.getValue();
    (*this)(kind, value);
    if (kind <= Size::Kind::SmCount) {
      size = kind == Size::Kind::Constant ? Size(value)
             : kind == Size::Kind::Symbol ? Size::symbol(value)
                                          : Size::smCount();
      return;
    }
    Size lhs = isReading ? 0 : size.getLhs(),
         rhs = isReading ? 0 : size.getRhs();
    (*this)(lhs, rhs);
    size = Size::binary(kind, lhs, rhs);
  }

  // Bindings, so that a new field does not compile until it is listed.
  void transfer(Buffer &buffer) {
    auto &[name, isResult, operand, plane, type, shape, strides, bytes,
           alignment, isWeight, tensor] = buffer;
    (*this)(name, isResult, operand, plane, type, shape, strides, bytes,
            alignment, isWeight, tensor);
  }
  void transfer(Requirement &requirement) {
    auto &[holds, message] = requirement;
    (*this)(holds, message);
  }
  void transfer(LaunchArgument &argument) {
    auto &[kind, value] = argument;
    (*this)(kind, value);
  }
  void transfer(Launch &launch) {
    // The source is not kept, since the key has no locations.
    auto &[kernel, blocks, threads, sharedBytes, waits, arguments, isCopy,
           schedule, firstColumn, lastColumn, source, shader, tables] = launch;
    (*this)(kernel, blocks, threads, sharedBytes, waits, arguments, isCopy,
            schedule, firstColumn, lastColumn, shader, tables);
  }
  void transfer(Function &function) {
    auto &[name, sizes, requirements, buffers, workspaceBytes, launches] =
        function;
    (*this)(name, sizes, requirements, buffers, workspaceBytes, launches);
  }
  void transfer(Program &program) {
    auto &[target, functions, ptx, cubin, isTuned, spirv] = program;
    (*this)(target, functions, ptx, cubin, isTuned, spirv);
  }

  std::string_view input;
  bool isReading = false;
};

} // namespace

std::optional<Program> loadProgram(const DiskCache &cache,
                                   std::string_view key) {
  std::optional<std::string> bytes = cache.load(key);
  if (!bytes)
    return std::nullopt;
  Program program;
  Archive archive(*bytes);
  archive(program);
  return program;
}

std::error_code storeProgram(const DiskCache &cache, std::string_view key,
                             Program program) {
  Archive archive;
  archive(program);
  return cache.store(key, archive.output);
}

} // namespace bquant
