//===- Indexing.cpp - Formats without their index -------------------------===//

#include "bquant/Format/Indexing.h"

#include "Refusal.h"
#include "bquant/Format/Verification.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace bquant {

/// Makes `term` one of the element. It was one of `group` elements.
static void spreadFields(const Format &format, Term &term, int64_t group) {
  for (Term &operand : term.operands)
    spreadFields(format, operand, group);
  if (!term.index)
    return;
  mlir::AffineExpr element = mlir::getAffineDimExpr(0, term.index.getContext());
  term.index = term.index.replaceDims(element.floorDiv(group));
  if (term.kind == Term::Kind::Field && format.planes[term.source].isIndexed)
    term.index = term.index + element * format.planes[term.source].bits;
}

Format spreadIndexedPlanes(Format format) {
  spreadFields(format, format.code, 1);
  for (std::optional<Term> *term : {&format.scale, &format.offset})
    if (*term)
      spreadFields(format, **term, format.group);
  format.group = 1;
  for (Plane &plane : format.planes)
    if (plane.isIndexed)
      plane = {plane.name, plane.bits, Plane::Kind::PerPart, /*span=*/1};
  return format;
}

/// Whether all `count` indices read `term` alike, but for having their own bits
/// of a plane that is divided among the elements.
static bool isAlikeForAll(const Format &format, const Term &term,
                          int64_t count) {
  int64_t step = 0;
  if (term.kind == Term::Kind::Field) {
    const Plane &plane = format.planes[term.source];
    if (plane.kind == Plane::Kind::PerPart)
      step = plane.bits / plane.span;
  }
  auto isAlike = [&](int64_t index) {
    int64_t position = evaluateIndex(term.index, index) - index * step;
    return position == evaluateIndex(term.index, 0) &&
           (step == 0 ||
            (count == format.block && position + term.width <= step));
  };
  return (!term.index || llvm::all_of(llvm::seq(count), isAlike)) &&
         llvm::all_of(term.operands, [&](const Term &operand) {
           return isAlikeForAll(format, operand, count);
         });
}

static void dropPlane(Term &term, unsigned plane) {
  if (term.kind == Term::Kind::Field && term.source > plane)
    --term.source;
  for (Term &operand : term.operands)
    dropPlane(operand, plane);
}

llvm::Expected<Format> getSortedFormat(Format format) {
  std::optional<unsigned> index = format.findIndexPlane();
  if (!index)
    return refuse("the format has no index");
  for (const Plane &plane : format.planes) {
    bool isDivided = plane.kind == Plane::Kind::PerPart &&
                     plane.bits % plane.span == 0 &&
                     plane.bits / plane.span <= kMaxFieldWidth;
    if (!isDivided && !plane.isIndexed && plane.kind != Plane::Kind::PerRow &&
        plane.kind != Plane::Kind::Index)
      return refuse(
          "plane '{0}' neither follows the index nor gives each element "
          "bits of its own",
          plane.name);
  }
  int64_t groups = format.block / format.group;
  if (!isAlikeForAll(format, format.code, format.block) ||
      (format.scale && !isAlikeForAll(format, *format.scale, groups)) ||
      (format.offset && !isAlikeForAll(format, *format.offset, groups)))
    return refuse("the value of an element depends on its place in the block");

  dropPlane(format.code, *index);
  for (std::optional<Term> *term : {&format.scale, &format.offset})
    if (*term)
      dropPlane(**term, *index);
  format.planes.erase(format.planes.begin() + *index);
  for (Plane &plane : format.planes)
    plane.isIndexed = false;
  return format;
}

} // namespace bquant
