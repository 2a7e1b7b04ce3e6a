//===- Shapes.cpp - The sizes of a function's tensors ---------------------===//

#include "bquant/Dialect/BQuant/Analysis/Shapes.h"

#include "bquant/Dialect/BQuant/Analysis/SizeOps.h"
#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace bquant {

Size getVolume(ArrayRef<Size> shape) {
  Size volume = 1;
  for (const Size &size : shape)
    volume = volume * size;
  return volume;
}

/// Appends the factors that are not constant, and returns the rest.
static Size factorize(const Size &size, SmallVectorImpl<Size> &factors) {
  if (size.getConstant())
    return size;
  if (size.getKind() != Size::Kind::Mul) {
    factors.push_back(size);
    return 1;
  }
  Size first = factorize(size.getLhs(), factors);
  return first * factorize(size.getRhs(), factors);
}

std::optional<Size> divideVolume(const Size &volume, const Size &divisor) {
  SmallVector<Size> kept, taken;
  std::optional<int64_t> whole = factorize(volume, kept).getConstant(),
                         part = factorize(divisor, taken).getConstant();
  if (!whole || !part || *part <= 0 || *whole % *part != 0)
    return std::nullopt;
  for (const Size &factor : taken) {
    auto *same = llvm::find_if(
        kept, [&](const Size &it) { return it.isSameAs(factor); });
    if (same == kept.end())
      return std::nullopt;
    kept.erase(same);
  }
  return getVolume(kept) * (*whole / *part);
}

bool isSameVolume(const Size &lhs, const Size &rhs) {
  return lhs.isSameAs(rhs) ||
         divideVolume(lhs, rhs).value_or(0).getConstant() == 1;
}

std::string getArgumentName(func::FuncOp function, unsigned position) {
  auto name = function.getArgAttrOfType<StringAttr>(position, kNameAttrName);
  return name ? name.str() : "arg" + std::to_string(position);
}

std::string getResultName(func::FuncOp function, unsigned position) {
  auto name = function.getResultAttrOfType<StringAttr>(position, kNameAttrName);
  return name ? name.str() : "result" + std::to_string(position);
}

std::optional<Size> Shapes::getIndex(OpFoldResult index) const {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return *constant;
  auto readDimension = [&](Value leaf) -> std::optional<Size> {
    // Only a launcher takes indices.
    if (auto size = dyn_cast<BlockArgument>(leaf);
        size && isa<func::FuncOp>(size.getOwner()->getParentOp()) &&
        size.getArgNumber() < names.size())
      return Size::symbol(size.getArgNumber());
    auto dim = leaf.getDefiningOp<tensor::DimOp>();
    if (!dim || !dim.getConstantIndex())
      return std::nullopt;
    const Shape &shape = get(dim.getSource());
    uint64_t position = *dim.getConstantIndex();
    return position < shape.size() ? std::optional(shape[position])
                                   : std::nullopt;
  };
  int64_t terms = mostTerms;
  return readSize(cast<Value>(index), terms, readDimension);
}

Size Shapes::exposeBlocks(const Size &size) const {
  if (size.getKind() != Size::Kind::Symbol)
    return size;
  int64_t divisor = divisors[size.getValue()];
  return size / divisor * divisor;
}

std::string Shapes::describe(const Size &size) const {
  if (size.getKind() == Size::Kind::Constant)
    return std::to_string(size.getValue());
  if (size.getKind() == Size::Kind::Symbol)
    return names[size.getValue()];
  auto operand = [&](const Size &part) {
    bool isLeaf = part.getConstant() || part.getKind() == Size::Kind::Symbol;
    return isLeaf ? describe(part) : "(" + describe(part) + ")";
  };
  return operand(size.getLhs()) + " " + getSpelling(size.getKind()).str() +
         " " + operand(size.getRhs());
}

Size Shapes::addSymbol(const Twine &name) {
  std::string unique = name.str();
  while (llvm::is_contained(names, unique))
    unique += '_';
  names.push_back(unique);
  divisors.push_back(1);
  return Size::symbol(names.size() - 1);
}

LogicalResult Shapes::require(Location loc, const Size &condition,
                              const Twine &message) {
  if (std::optional<int64_t> known = condition.getConstant())
    return *known ? success() : emitError(loc, message);
  if (llvm::none_of(requirements, [&](const Requirement &other) {
        return other.holds.isSameAs(condition);
      }))
    requirements.push_back({condition, message.str()});
  return success();
}

} // namespace bquant
