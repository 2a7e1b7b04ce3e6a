//===- Terms.h - Decoding any format, one element at a time -----*- C++ -*-===//

#ifndef BQUANT_EMIT_TERMS_H
#define BQUANT_EMIT_TERMS_H

#include "bquant/Emit/Emitter.h"
#include "bquant/Format/Format.h"

namespace bquant {

/// Where the bits of one block, and the format's tables, are found.
struct TermSource {
  /// The i32 that holds the `field.width` bits of plane `field.source` from
  /// `bit` of the block on, and zeros above them.
  llvm::function_ref<Val(const Term &field, Val bit)> readField;
  /// Constant memory that holds `bytes`, aligned to 4.
  llvm::function_ref<Ptr(llvm::ArrayRef<uint8_t> bytes)> placeTable;
};

/// The value of `term` at the i32 `index`: an f32 if the term is a float, else
/// an i32.
Val emitTerm(Emitter &e, const Format &format, const Term &term, Val index,
             const TermSource &source);

/// The values of `count` elements of a block, from the i32 `first` on, which is
/// a multiple of `count`. Scale, code and offset are combined in `type`.
Vals emitElements(Emitter &e, const Format &format, Val first, int64_t count,
                  mlir::Type type, const TermSource &source);

} // namespace bquant

#endif // BQUANT_EMIT_TERMS_H
