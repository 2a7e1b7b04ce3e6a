//===- KernelSymbols.cpp - The names of kernels and constants -------------===//

#include "bquant/Emit/KernelSymbols.h"

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace bquant {

// A prefix has no "__", which is what comes after it.
std::vector<std::string> getSymbolPrefixes(ArrayRef<func::FuncOp> functions) {
  std::vector<std::string> prefixes;
  llvm::StringSet<> taken;
  for (func::FuncOp function : functions) {
    std::string letters = function.getName().str();
    std::ranges::replace_if(letters, std::not_fn(llvm::isAlnum), '_');
    SmallVector<StringRef> words;
    StringRef(letters).split(words, '_', -1, /*KeepEmpty=*/false);
    if (words.empty() || llvm::isDigit(words.front().front()))
      words.insert(words.begin(), "f");
    std::string base = llvm::join(words, "_"), prefix = base;
    for (unsigned suffix = 1; !taken.insert(prefix).second; ++suffix)
      prefix = base + "_" + std::to_string(suffix);
    prefixes.push_back(prefix);
  }
  return prefixes;
}

std::string KernelSymbols::getFreshName(StringRef role) {
  unsigned earlier = uses[role]++;
  return (prefix + "__" + role + (earlier ? "__" + Twine(earlier) : "")).str();
}

Value KernelSymbols::getConstant(OpBuilder &builder, Location loc,
                                 DenseElementsAttr bytes) {
  auto type = MemRefType::get(bytes.size(), builder.getI8Type());
  std::string &name = constants[bytes];
  if (name.empty()) {
    name = getFreshName("constant");
    OpBuilder top(&block, block.begin());
    memref::GlobalOp::create(top, loc, name, top.getStringAttr("private"), type,
                             bytes, /*constant=*/true,
                             top.getI64IntegerAttr(16));
  }
  return memref::CastOp::create(
      builder, loc, getBytesType(builder.getContext()),
      memref::GetGlobalOp::create(builder, loc, type, name));
}

DenseIntElementsAttr getBytesAttr(Builder &builder, ArrayRef<uint8_t> bytes) {
  return DenseIntElementsAttr::get(
      RankedTensorType::get(std::ssize(bytes), builder.getI8Type()), bytes);
}

} // namespace bquant
