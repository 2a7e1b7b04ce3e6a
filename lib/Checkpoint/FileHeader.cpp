//===- FileHeader.cpp - Checks that both containers need ------------------===//

#include "FileHeader.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace bquant {

Error checkLimit(const Twine &what, uint64_t count, uint64_t limit) {
  if (count <= limit)
    return Error::success();
  return createStringError(what + " is " + Twine(count) +
                           ", over the limit of " + Twine(limit));
}

Expected<uint64_t> countElements(const StoredTensor &tensor) {
  // Small enough that a count of bits cannot overflow.
  constexpr uint64_t kMaxElements = uint64_t{1} << 56;
  uint64_t extent = 1;
  for (int64_t size : tensor.shape)
    extent = SaturatingMultiply(extent, std::max<uint64_t>(size, 1));
  if (extent > kMaxElements)
    return createStringError("tensor " + quoteName(tensor.name) +
                             " has a negative or impossibly large size");
  return is_contained(tensor.shape, 0) ? 0 : extent;
}

Error placeTensor(StoredTensor &tensor, StringRef section, uint64_t offset,
                  uint64_t size) {
  // Writers need not pad a file up to the offset of an empty last tensor.
  if (size == 0)
    return Error::success();
  if (SaturatingAdd(offset, size) > section.size())
    return createStringError("the file is truncated: tensor " +
                             quoteName(tensor.name) + " takes " + Twine(size) +
                             " bytes from offset " + Twine(offset) +
                             ", but the data has " + Twine(section.size()));
  tensor.data = arrayRefFromStringRef(section.substr(offset, size));
  return Error::success();
}

Error checkDisjoint(ArrayRef<StoredTensor> tensors) {
  std::vector<const StoredTensor *> placed;
  for (const StoredTensor &tensor : tensors)
    if (!tensor.data.empty())
      placed.push_back(&tensor);
  sort(placed, [](const StoredTensor *lhs, const StoredTensor *rhs) {
    return lhs->data.begin() < rhs->data.begin();
  });
  for (size_t i = 1; i < placed.size(); ++i)
    if (placed[i - 1]->data.end() > placed[i]->data.begin())
      return createStringError("tensor " + quoteName(placed[i - 1]->name) +
                               " overlaps " + quoteName(placed[i]->name) +
                               ": a type, shape or offset is wrong");
  return Error::success();
}

} // namespace bquant
