//===- OperandAttributes.cpp - Attributes of arguments and results --------===//

#include "Shapes.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "bquant/Dialect/BQuant/IR/Types.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace bquant {

Attribute getPlaneEntry(Attribute attribute, const Plane &plane) {
  if (auto dictionary = dyn_cast_if_present<DictionaryAttr>(attribute))
    return dictionary.get(plane.name);
  return attribute;
}

namespace {

/// An argument or a result of a function.
struct Operand {
  FunctionOpInterface function;
  bool isResult;
  unsigned position;

  Type getType() {
    return isResult ? function.getResultTypes()[position]
                    : function.getArgumentTypes()[position];
  }
  Attribute getAttr(StringRef name) {
    return isResult ? function.getResultAttr(position, name)
                    : function.getArgAttr(position, name);
  }
  std::string describe() const {
    return (isResult ? "result " : "argument ") + std::to_string(position);
  }
  /// The operands before this one, arguments first.
  std::vector<Operand> getEarlier() {
    std::vector<Operand> earlier;
    unsigned arguments = isResult ? function.getNumArguments() : position;
    for (unsigned index = 0; index < arguments; ++index)
      earlier.push_back({function, false, index});
    for (unsigned index = 0; isResult && index < position; ++index)
      earlier.push_back({function, true, index});
    return earlier;
  }
};

/// Checks one attribute. Those of earlier operands have been checked already.
class AttributeVerifier {
public:
  AttributeVerifier(Operand operand, NamedAttribute attribute)
      : operand(operand), name(attribute.getName()),
        value(attribute.getValue()),
        quantized(dyn_cast<QuantizedTensorType>(operand.getType())) {}

  LogicalResult verify() {
    if (name == kNameAttrName)
      return verifyName();
    if (!llvm::is_contained({kDimsAttrName, kTensorAttrName, kStridesAttrName},
                            name))
      return fail() << "is unknown; there are " << kNameAttrName << ", "
                    << kDimsAttrName << ", " << kTensorAttrName << " and "
                    << kStridesAttrName;
    if (!quantized && !isa<RankedTensorType>(operand.getType()))
      return fail() << "needs a ranked tensor";
    shape = getTensorShape(operand.getType());
    if (name == kDimsAttrName)
      return verifyDims();
    if (failed(verifyPlaneKeys()))
      return failure();
    return name == kTensorAttrName ? verifyTensor() : verifyStrides();
  }

private:
  InFlightDiagnostic fail() {
    return mlir::emitError(operand.function.getLoc())
           << "'" << name << "' of " << operand.describe() << " ";
  }

  LogicalResult verifyText(Attribute attribute) {
    auto text = dyn_cast_if_present<StringAttr>(attribute);
    if (!text || text.empty())
      return fail() << "must be a string that is not empty";
    return success();
  }

  LogicalResult verifyName() {
    for (Operand other : operand.getEarlier())
      if (other.getAttr(name) == value)
        return fail() << "is also that of " << other.describe();
    return verifyText(value);
  }

  LogicalResult verifyDims() {
    auto dims = dyn_cast<ArrayAttr>(value);
    if (!dims || dims.size() != shape.size() ||
        !llvm::all_of(dims, llvm::IsaPred<StringAttr>))
      return fail() << "must be a list of " << shape.size()
                    << " strings, one for each dimension";
    std::vector<Operand> others = operand.getEarlier();
    others.push_back(operand);
    for (Operand other : others) {
      auto otherDims = cast_if_present<ArrayAttr>(other.getAttr(name));
      if (!otherDims)
        continue;
      for (auto [dim, size] : llvm::zip_equal(dims, shape))
        for (auto [otherDim, otherSize] :
             llvm::zip_equal(otherDims, getTensorShape(other.getType())))
          if (dim == otherDim && !cast<StringAttr>(dim).empty() &&
              !sizesAgree(size, otherSize))
            return fail() << "gives " << dim << " the size " << size
                          << ", but it is " << otherSize << " in "
                          << other.describe();
    }
    return success();
  }

  LogicalResult verifyPlaneKeys() {
    auto dictionary = dyn_cast<DictionaryAttr>(value);
    if (!quantized)
      return success();
    const Format &format = quantized.getFormat();
    if (!dictionary && format.planes.size() > 1)
      return fail() << "must be a dictionary by plane: " << listPlanes(format);
    for (NamedAttribute entry :
         dictionary ? dictionary.getValue() : ArrayRef<NamedAttribute>())
      if (llvm::none_of(format.planes, [&](const Plane &plane) {
            return entry.getName() == plane.name;
          }))
        return fail() << "names plane '" << entry.getName().getValue()
                      << "', but the format has only " << listPlanes(format);
    return success();
  }

  LogicalResult verifyTensor() {
    if (operand.isResult)
      return fail() << "is for arguments only";
    if (!quantized)
      return verifyText(value);
    for (const Plane &plane : quantized.getFormat().planes) {
      Attribute entry = getPlaneEntry(value, plane);
      if (!entry)
        return fail() << "lacks plane '" << plane.name << "'";
      if (failed(verifyText(entry)))
        return failure();
    }
    return success();
  }

  LogicalResult verifyStrideList(Attribute attribute, size_t count) {
    auto strided = dyn_cast<StridedLayoutAttr>(attribute);
    if (!strided || strided.getStrides().size() != count ||
        strided.getOffset() != 0)
      return fail() << "must be strided<[...]> with " << count
                    << " strides and no offset";
    // A result's elements may not share a place.
    int64_t least = operand.isResult ? 1 : 0;
    for (auto [stride, size] : llvm::zip(strided.getStrides(), shape)) {
      int64_t most = kMaxElements * 16 / std::max<int64_t>(size, 1);
      if (ShapedType::isStatic(stride) && (stride < least || stride > most))
        return fail() << "has a stride of " << stride << ", outside " << least
                      << " to " << most;
    }
    return success();
  }

  LogicalResult verifyStrides() {
    if (!quantized)
      return verifyStrideList(value, shape.size());
    const Format &format = quantized.getFormat();
    for (auto [position, plane] : llvm::enumerate(format.planes)) {
      Attribute entry = getPlaneEntry(value, plane);
      if (!entry)
        continue;
      if (failed(verifyStrideList(entry, shape.size() - 1)))
        return failure();
      int64_t stride = cast<StridedLayoutAttr>(entry).getStrides().back();
      const Layout &layout = quantized.getLayout(position);
      int64_t rows = quantized.getRows();
      bool dependsOnRows = layout.isKMajor || plane.kind == Plane::Kind::PerRun;
      if (ShapedType::isDynamic(stride) ||
          ShapedType::isDynamic(shape.back()) ||
          (dependsOnRows && ShapedType::isDynamic(rows)))
        continue;
      int64_t lineBytes = getLines(format, plane, layout,
                                   dependsOnRows ? rows : 1, shape.back())
                              .second;
      if (stride < lineBytes)
        return fail() << "has a row stride of " << stride << ", but a "
                      << (layout.isKMajor ? "column " : "row ")
                      << (layout.hasTiles() ? "of tiles " : "") << "of plane '"
                      << plane.name << "' has " << lineBytes << " bytes";
    }
    return success();
  }

  Operand operand;
  StringRef name;
  Attribute value;
  QuantizedTensorType quantized;
  ArrayRef<int64_t> shape;
};

} // namespace

// Only functions ask their dialects to verify these attributes.

LogicalResult BQuantDialect::verifyRegionArgAttribute(
    Operation *op, unsigned, unsigned argIndex, NamedAttribute attribute) {
  Operand argument{cast<FunctionOpInterface>(op), false, argIndex};
  return AttributeVerifier(argument, attribute).verify();
}

LogicalResult BQuantDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned resultIndex, NamedAttribute attribute) {
  Operand result{cast<FunctionOpInterface>(op), true, resultIndex};
  return AttributeVerifier(result, attribute).verify();
}

} // namespace bquant
