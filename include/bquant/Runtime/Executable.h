//===- Executable.h - A compiled function, ready to call --------*- C++ -*-===//

#ifndef BQUANT_RUNTIME_EXECUTABLE_H
#define BQUANT_RUNTIME_EXECUTABLE_H

#include "bquant/Runtime/Program.h"
#include "bquant/Runtime/abi.h"

namespace bquant {

/// Gives one function of a program the interface that it would have in a
/// library. Its code is loaded by the first call and unloaded with it.
class Executable {
public:
  /// Copies what it needs. It uses the cubin if there is one and the driver
  /// takes it, else the PTX. One for Vulkan must go before the device does.
  Executable(const Program &program, const Function &function);
  ~Executable();

  const bquant_function &get() const;

private:
  struct Tables;
  std::unique_ptr<Tables> tables;
};

} // namespace bquant

#endif // BQUANT_RUNTIME_EXECUTABLE_H
