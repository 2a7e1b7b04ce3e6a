//===- Describe.h - A decode plan, for people -------------------*- C++ -*-===//

#ifndef BQUANT_DECODE_DESCRIBE_H
#define BQUANT_DECODE_DESCRIBE_H

#include "bquant/Format/Format.h"

namespace bquant {

/// How kernels decode `format`, with the operations for its first segment.
std::string describePlan(const Format &format);

} // namespace bquant

#endif // BQUANT_DECODE_DESCRIBE_H
