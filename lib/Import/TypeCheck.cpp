//===- TypeCheck.cpp - Whether tensors fill the type of their weights -----===//

#include "TypeCheck.h"

#include "Companions.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace bquant {

Expected<QuantizedTensorType> checkType(mlir::MLIRContext *context,
                                        const Weights &weights) {
  // The parser of a lone type prints its errors, unless they are taken here.
  std::string fault, text = weights.getType(weights.definition.empty()
                                                ? weights.format
                                                : weights.getFormatAttribute());
  mlir::ScopedDiagnosticHandler handler(
      context, [&](mlir::Diagnostic &diagnostic) {
        fault = fault.empty() ? diagnostic.str() : fault;
      });
  auto type =
      dyn_cast_if_present<QuantizedTensorType>(mlir::parseType(text, context));
  if (!type)
    return createStringError("cannot have the format " +
                             quoteName(weights.format) + ": " +
                             makePrintable(fault));

  const Format &format = type.getFormat();
  auto getName = [](const auto &plane) { return plane.first; };
  if (!std::ranges::is_permutation(weights.planes, format.planes, {}, getName,
                                   &Plane::name))
    return createStringError(
        "needs one tensor for each plane of " + quoteName(weights.format) +
        ": " + join(map_range(format.planes, std::mem_fn(&Plane::name)), ", "));
  for (auto [position, plane] : enumerate(format.planes)) {
    const StoredTensor &tensor =
        *std::ranges::find(weights.planes, plane.name, getName)->second;
    auto [lines, lineBytes] = getLines(format, plane, type.getLayout(position),
                                       type.getRows(), weights.shape.back());
    uint64_t bytes = SaturatingMultiply<uint64_t>(
        SaturatingMultiply<uint64_t>(lines, lineBytes),
        product_of(type.getBatchShape()));
    if (bytes != tensor.getBytes())
      return misfit(tensor, Twine(bytes) + " bytes, as plane '" + plane.name +
                                "' of " + quoteName(weights.format));
  }
  return type;
}

} // namespace bquant
