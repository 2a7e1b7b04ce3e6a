//===- Shapes.cpp - What the verifiers share ------------------------------===//

#include "Shapes.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

LogicalResult verifySizes(function_ref<InFlightDiagnostic()> emitError,
                          ArrayRef<int64_t> shape) {
  uint64_t elements = 1;
  for (int64_t size : llvm::make_filter_range(shape, ShapedType::isStatic)) {
    if (size < 0 || size > kMaxSize)
      return emitError() << "has a size of " << size << ", outside 0 to "
                         << kMaxSize;
    elements = llvm::SaturatingMultiply<uint64_t>(elements, size ? size : 1);
  }
  if (elements > kMaxElements)
    return emitError() << "has the shape " << describeShape(shape)
                       << ", which is past the limit of " << kMaxElements
                       << " elements";
  return success();
}

bool sizesAgree(int64_t first, int64_t second) {
  return first == second || ShapedType::isDynamic(first) ||
         ShapedType::isDynamic(second);
}

bool shapesAgree(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return std::ranges::equal(first, second, sizesAgree);
}

std::string describeShape(ArrayRef<int64_t> shape) {
  auto describeSize = [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  };
  return "[" + llvm::join(llvm::map_range(shape, describeSize), ", ") + "]";
}

std::string listPlanes(const Format &format) {
  auto quote = [](const Plane &plane) { return "'" + plane.name + "'"; };
  return llvm::join(llvm::map_range(format.planes, quote), ", ");
}

} // namespace bquant
