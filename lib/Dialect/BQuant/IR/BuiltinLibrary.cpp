//===- BuiltinLibrary.cpp - The built-in formats and layouts --------------===//

#include "BuiltinLibrary.h"

#include "bquant/Dialect/BQuant/IR/Dialect.h"
#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

static constexpr StringLiteral kLibraryFiles[] = {
#include "bquant/Dialect/BQuant/IR/Library.inc"
};

/// The text of each alias. A definition starts a line, and ends at a blank one.
static const llvm::MapVector<StringRef, StringRef> &getDefinitions() {
  static const auto definitions = [] {
    llvm::MapVector<StringRef, StringRef> found;
    for (StringRef file : kLibraryFiles)
      for (StringRef paragraph : llvm::split(file, "\n\n"))
        if (size_t start =
                paragraph.starts_with("#") ? 0 : paragraph.find("\n#");
            start != StringRef::npos)
          found.insert(paragraph.substr(start).ltrim("\n#").split(" = "));
    return found;
  }();
  return definitions;
}

/// Puts the text of each table that a definition names in the alias's place.
static std::string expandAliases(StringRef text) {
  std::string expanded;
  for (size_t use = 0; (use = text.find("= #")) != StringRef::npos;) {
    StringRef name = text.substr(use + 3).split(',').first;
    expanded += text.take_front(use + 2);
    expanded += getDefinitions().lookup(name);
    text = text.substr(use + 3 + name.size());
  }
  return expanded + text.str();
}

Attribute BuiltinLibrary::lookup(MLIRContext *context, StringRef name) {
  StringRef text = getDefinitions().lookup(name);
  if (!text.starts_with("#bquant."))
    return {};
  std::scoped_lock lock(mutex);
  Attribute &attribute = parsed[name];
  if (!attribute)
    attribute = parseAttribute(expandAliases(text), context);
  return attribute;
}

static Attribute lookupBuiltin(MLIRContext *context, StringRef name) {
  return context->getOrLoadDialect<BQuantDialect>()->getLibrary().lookup(
      context, name);
}

FormatAttr lookupBuiltinFormat(MLIRContext *context, StringRef name) {
  return dyn_cast_if_present<FormatAttr>(lookupBuiltin(context, name));
}

LayoutAttr lookupBuiltinLayout(MLIRContext *context, StringRef name) {
  return dyn_cast_if_present<LayoutAttr>(lookupBuiltin(context, name));
}

static SmallVector<StringRef> getNamesOfKind(StringRef prefix) {
  SmallVector<StringRef> names;
  for (auto [name, text] : getDefinitions())
    if (text.starts_with(prefix))
      names.push_back(name);
  return names;
}

SmallVector<StringRef> getBuiltinFormatNames() {
  return getNamesOfKind("#bquant.format");
}

SmallVector<StringRef> getBuiltinLayoutNames() {
  return getNamesOfKind("#bquant.layout");
}

StringRef getBuiltinName(FormatAttr format) {
  StringRef name = format.getFormat().name;
  return lookupBuiltinFormat(format.getContext(), name) == format ? name : "";
}

StringRef getBuiltinName(LayoutAttr layout) {
  for (StringRef name : getBuiltinLayoutNames())
    if (lookupBuiltinLayout(layout.getContext(), name) == layout)
      return name;
  return "";
}

} // namespace bquant
