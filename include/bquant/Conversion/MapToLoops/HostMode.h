//===- HostMode.h - How exactly a kernel computes ---------------*- C++ -*-===//

#ifndef BQUANT_CONVERSION_MAPTOLOOPS_HOSTMODE_H
#define BQUANT_CONVERSION_MAPTOLOOPS_HOSTMODE_H

#include <cstdint>

namespace bquant {

enum class HostMode : uint8_t {
  /// The arithmetic and the types that the IR says.
  Plain,
  /// Float results are F64 buffers, computed in f64 and never rounded. Whatever
  /// feeds a `quantize` is computed as in the plain mode.
  Reference,
  /// As the reference, but a product gives the root of the sum of its squared
  /// terms.
  TermNorm,
  /// As the reference, but each dense result has a second buffer, after all
  /// others, with the values that a device gave it. What depends on a result
  /// reads those.
  Stepwise,
};

} // namespace bquant

#endif // BQUANT_CONVERSION_MAPTOLOOPS_HOSTMODE_H
