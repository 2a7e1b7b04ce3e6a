//===- Program.h - What a compiled function takes and launches --*- C++ -*-===//

#ifndef BQUANT_RUNTIME_PROGRAM_H
#define BQUANT_RUNTIME_PROGRAM_H

#include "bquant/Runtime/Size.h"
#include <string>
#include <vector>

namespace bquant {

enum class ElementType : uint8_t { U8, I8, I16, I32, I64, F16, BF16, F32, F64 };

/// One pointer of a call: a dense tensor, or a plane of a quantized one.
struct Buffer {
  std::string name;
  /// The argument or result of the source function, and the plane within it.
  bool isResult = false;
  unsigned operand = 0;
  unsigned plane = 0;
  /// A plane is U8, and its last dimension is the bytes of a row (of a row of
  /// tiles, in a tiled layout).
  ElementType type = ElementType::U8;
  std::vector<Size> shape;
  /// In bytes, one per dimension.
  std::vector<Size> strides;
  /// From the first byte to one past the last.
  Size bytes;
  int64_t alignment = 16;
  /// Whether a product reads it as weights.
  bool isWeight = false;
  /// The checkpoint tensor that it stands for, if any.
  std::string tensor;
};

/// A condition on the dynamic sizes, and the rule in words: headers list it,
/// and a call that breaks it says it.
struct Requirement {
  Size holds;
  std::string message;
};

/// A 64-bit kernel parameter.
struct LaunchArgument {
  enum class Kind : uint8_t {
    /// The pointer of buffer number `value`.
    Buffer,
    /// The workspace pointer plus `value`.
    Workspace,
    /// `value` itself.
    Integer,
  };
  Kind kind = Kind::Integer;
  Size value;

  bool isSameAs(const LaunchArgument &other) const {
    return kind == other.kind && value.isSameAs(other.value);
  }
};

struct Launch {
  std::string kernel;
  /// Blocks along x; none means that the launch is skipped. A host kernel
  /// computes this many independent items.
  Size blocks;
  int64_t threads = 1;
  int64_t sharedBytes = 0;
  /// Whether the kernel waits for its predecessor itself, so that it may start
  /// early (programmatic dependent launch).
  bool waitsForPredecessor = false;
  std::vector<LaunchArgument> arguments;
  /// Whether it only copies one buffer to another that is laid out alike. It is
  /// skipped if the call gives one pointer for both.
  bool isCopy = false;
  // For reports.
  /// The schedule that the kernel follows, if any, as text.
  std::string schedule;
  /// The column counts that a product's kernel runs for; zero for no bound.
  int64_t firstColumn = 0;
  int64_t lastColumn = 0;
  /// The file and line that it comes from, if those are known.
  std::string source;

  /// For Vulkan: a SPIR-V module with this kernel alone. Some drivers and
  /// layers count all of a module's shared memory against each entry point.
  std::string shader;
  /// Its constants, which the launcher puts into a buffer. Drivers compile a
  /// large constant array slowly, and some copy it for each thread.
  std::string tables;
};

struct Function {
  std::string name;
  /// The names of the dynamic sizes, by symbol position.
  std::vector<std::string> sizes;
  std::vector<Requirement> requirements;
  /// Arguments in order, then results.
  std::vector<Buffer> buffers;
  /// Scratch memory, aligned to 256 bytes, whose contents do not matter.
  Size workspaceBytes;
  std::vector<Launch> launches;
};

/// A module compiled for one target.
struct Program {
  std::string target;
  std::vector<Function> functions;
  std::string ptx;
  /// Empty unless asked for.
  std::string cubin;
  /// Whether a schedule came from a tuning file.
  bool isTuned = false;
  /// For Vulkan, in place of the PTX: all kernels in one module.
  std::string spirv;
};

} // namespace bquant

#endif // BQUANT_RUNTIME_PROGRAM_H
