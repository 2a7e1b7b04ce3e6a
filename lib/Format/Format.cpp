//===- Format.cpp - A block format as data --------------------------------===//

#include "bquant/Format/Format.h"

#include "llvm/ADT/STLExtras.h"
#include <numeric>

using namespace bquant;

int64_t Format::getBlockBytes() const {
  int64_t bits = 0;
  for (const Plane &plane : planes)
    if (plane.kind != Plane::Kind::Index)
      bits += getBlockBits(plane);
  return (bits + 7) / 8;
}

int64_t Format::getDepthMultiple() const {
  std::optional<int64_t> multiple;
  for (const Plane &plane : planes) {
    if (plane.kind == Plane::Kind::PerRun)
      return block;
    if (plane.kind == Plane::Kind::PerPart)
      multiple = std::lcm(multiple.value_or(1), plane.span);
  }
  return multiple.value_or(block);
}

std::optional<unsigned> Format::findIndexPlane() const {
  for (auto [position, plane] : llvm::enumerate(planes))
    if (plane.kind == Plane::Kind::Index)
      return position;
  return std::nullopt;
}

bool Format::hasPlainPlanes() const {
  return llvm::all_of(planes, [](const Plane &plane) {
    return plane.kind == Plane::Kind::PerBlock && plane.bits % 8 == 0;
  });
}

std::string bquant::describeCells(const Format &format, const Plane &plane) {
  if (plane.kind == Plane::Kind::Index)
    return "index";
  int64_t size = plane.bits % 8 == 0 ? plane.bits / 8 : plane.bits;
  std::string text = std::to_string(size) +
                     (plane.bits % 8 == 0 ? " byte" : " bit") +
                     (size == 1 ? "" : "s");
  if (plane.kind == Plane::Kind::PerRow)
    return text + " per row";
  if (plane.span == 1)
    return text + " per element";
  if (plane.span != 0)
    return text + " per " + std::to_string(plane.span) + " elements";
  if (std::optional<unsigned> index = format.findIndexPlane();
      index && plane.isIndexed)
    return text + " by " + format.planes[*index].name;
  return text;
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
