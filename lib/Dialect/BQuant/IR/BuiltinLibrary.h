//===- BuiltinLibrary.h - The built-in formats and layouts ------*- C++ -*-===//

#ifndef BQUANT_LIB_DIALECT_BQUANT_IR_BUILTINLIBRARY_H
#define BQUANT_LIB_DIALECT_BQUANT_IR_BUILTINLIBRARY_H

#include "bquant/Dialect/BQuant/IR/Attributes.h"
#include "llvm/ADT/StringMap.h"
#include <mutex>

namespace bquant {

/// The attribute aliases of dialects/formats, each parsed on its first use.
class BuiltinLibrary {
public:
  /// The attribute of that name, or null.
  mlir::Attribute lookup(mlir::MLIRContext *context, llvm::StringRef name);

private:
  std::mutex mutex;
  llvm::StringMap<mlir::Attribute> parsed;
};

/// The name of the built-in that is this very attribute, or an empty string.
llvm::StringRef getBuiltinName(FormatAttr format);
llvm::StringRef getBuiltinName(LayoutAttr layout);

} // namespace bquant

#endif // BQUANT_LIB_DIALECT_BQUANT_IR_BUILTINLIBRARY_H
