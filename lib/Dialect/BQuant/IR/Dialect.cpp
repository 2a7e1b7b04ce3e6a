//===- Dialect.cpp - The dialect, its attributes and its type -------------===//

#include "bquant/Dialect/BQuant/IR/Dialect.h"

#include "BuiltinLibrary.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Dialect/BQuant/IR/ScheduleAttr.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "bquant/Dialect/BQuant/IR/Dialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "bquant/Dialect/BQuant/IR/Attributes.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "bquant/Dialect/BQuant/IR/Types.cpp.inc"

namespace bquant {
namespace {

/// Prints each format and layout once, at the top of the file.
struct AliasInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attribute, raw_ostream &os) const override {
    if (auto format = dyn_cast<FormatAttr>(attribute)) {
      StringRef name = format.getFormat().name;
      os << (name.empty() ? "format" : name);
    } else if (isa<LayoutAttr>(attribute)) {
      os << "layout";
    } else {
      return AliasResult::NoAlias;
    }
    return AliasResult::FinalAlias;
  }
};

struct InlinerInterface : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

BQuantDialect::~BQuantDialect() = default;

LogicalResult
BQuantDialect::verifyOperationAttribute(Operation *op,
                                        NamedAttribute attribute) {
  if (attribute.getName() == kScheduleAttrName)
    return verifySchedules(op, attribute.getValue());
  if (attribute.getName() == kMaxColumnsAttrName) {
    auto most = dyn_cast<IntegerAttr>(attribute.getValue());
    if (!most || !most.getType().isSignlessInteger(64) || most.getInt() < 1 ||
        most.getInt() > kMostColumns)
      return op->emitOpError()
             << "needs '" << kMaxColumnsAttrName
             << "' to be an integer from 1 to " << kMostColumns;
  }
  return success();
}

void BQuantDialect::initialize() {
  library = std::make_unique<BuiltinLibrary>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "bquant/Dialect/BQuant/IR/Attributes.cpp.inc"
      >();
  addTypes<QuantizedTensorType>();
  addOperations<
#define GET_OP_LIST
#include "bquant/Dialect/BQuant/IR/Ops.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "bquant/Dialect/BQuant/IR/DispatchOps.cpp.inc"
      >();
  addInterfaces<AliasInterface, InlinerInterface>();
}

} // namespace bquant
