//===- Attributes.h - Formats and layouts as attributes ---------*- C++ -*-===//

#ifndef BQUANT_DIALECT_BQUANT_IR_ATTRIBUTES_H
#define BQUANT_DIALECT_BQUANT_IR_ATTRIBUTES_H

#include "bquant/Format/Format.h"
#include "bquant/Format/Layout.h"
#include "mlir/IR/Attributes.h"

#define GET_ATTRDEF_CLASSES
#include "bquant/Dialect/BQuant/IR/Attributes.h.inc"

namespace bquant {

/// The built-in of that name, or null. Both load the dialect if need be, and
/// once it is loaded may be called from several threads.
FormatAttr lookupBuiltinFormat(mlir::MLIRContext *context,
                               llvm::StringRef name);
LayoutAttr lookupBuiltinLayout(mlir::MLIRContext *context,
                               llvm::StringRef name);

llvm::SmallVector<llvm::StringRef> getBuiltinFormatNames();
llvm::SmallVector<llvm::StringRef> getBuiltinLayoutNames();

/// What a `bquant.tensor` or `bquant.strides` attribute says of one plane: its
/// entry if it is a dictionary, else the attribute itself. Null gives null.
mlir::Attribute getPlaneEntry(mlir::Attribute attribute, const Plane &plane);

} // namespace bquant

#endif // BQUANT_DIALECT_BQUANT_IR_ATTRIBUTES_H
