//===- Format.cpp - A block format as data --------------------------------===//

#include "bquant/Format/Format.h"

using namespace bquant;

int64_t Format::getBlockBytes() const {
  int64_t bytes = 0;
  for (const Plane &plane : planes)
    bytes += plane.bytes;
  return bytes;
}

static llvm::hash_code hashTerm(const Term &term) {
  llvm::hash_code hash = llvm::hash_combine(term.kind, term.width, term.index);
  for (const Term &operand : term.operands)
    hash = llvm::hash_combine(hash, hashTerm(operand));
  return hash;
}

// Tables are left to the comparison: they are large, and seldom all that sets
// two formats apart.
llvm::hash_code bquant::hash_value(const Format &format) {
  return llvm::hash_combine(format.name, format.block, format.group,
                            hashTerm(format.code));
}
