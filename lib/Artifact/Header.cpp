//===- Header.cpp - The C names and declarations of an artifact -----------===//

#include "Header.h"
#include "bquant/Runtime/Elements.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

static constexpr StringLiteral kAbi =
#include "bquant/Artifact/abi.h.inc"
    ;

static constexpr StringLiteral kVulkanAbi =
#include "bquant/Artifact/vulkan.h.inc"
    ;

std::string makeIdentifier(StringRef name) {
  std::string identifier = name.empty() || !isAlpha(name.front()) ? "v" : "";
  for (char character : name)
    identifier += isAlnum(character) ? character : '_';
  return identifier;
}

/// `base`, with a number if it is `taken` under any of `suffixes`.
static std::string claim(const std::string &base, ArrayRef<StringRef> suffixes,
                         StringSet<> &taken) {
  std::string name = base;
  auto isTaken = [&](StringRef suffix) {
    return taken.contains(name + suffix.str());
  };
  for (int number = 2; any_of(suffixes, isTaken); ++number)
    name = base + "_" + itostr(number);
  for (StringRef suffix : suffixes)
    taken.insert(name + suffix.str());
  return name;
}

void nameEntries(Contents &contents) {
  StringSet<> taken;
  claim(contents.prefix, {"_library", "_error_string", "_last_error"}, taken);
  if (contents.isForVulkan())
    claim(contents.prefix, {"_vulkan_features"}, taken);
  for (Entry &entry : contents.entries)
    entry.symbol =
        claim(makeIdentifier(contents.prefix + "_" + entry.getFunction().name),
              {"", "_workspace_size"}, taken);
}

Prototypes getPrototypes(const Entry &entry) {
  Prototypes prototypes;
  StringSet<> taken;
  // The suffix keeps the name from being a keyword or a macro.
  auto getName = [&](StringRef name, const char *suffix) {
    return claim(makeIdentifier(name) + suffix, {""}, taken);
  };
  std::string buffers, sizes;
  for (const Buffer &buffer : entry.getFunction().buffers) {
    prototypes.buffers.push_back(getName(buffer.name, "_data"));
    buffers += formatv("{0}void *{1}, ", buffer.isResult ? "" : "const ",
                       prototypes.buffers.back());
  }
  for (const std::string &size : entry.getFunction().sizes) {
    prototypes.sizes.push_back(getName(size, "_size"));
    sizes += "int64_t " + prototypes.sizes.back() + ", ";
  }
  prototypes.call = formatv("bquant_status {0}(\n    {1}\n    void *workspace, "
                            "size_t workspace_bytes, uint32_t flags, "
                            "void *stream)",
                            entry.symbol, StringRef(buffers + sizes).rtrim());
  prototypes.workspaceSize =
      formatv("bquant_status {0}_workspace_size(\n    int device, {1}size_t "
              "*bytes)",
              entry.symbol, sizes);
  return prototypes;
}

/// Text that cannot end a comment, start one, or splice its lines.
static std::string makeComment(StringRef text) {
  std::string comment;
  for (char character : text)
    if (isPrint(character) && !StringRef("/\\?").contains(character))
      comment += character;
    else
      comment += "%" + toHex(StringRef(&character, 1));
  return comment;
}

static std::string printSize(const Size &size, const Prototypes &names,
                             bool isNested = false) {
  if (std::optional<int64_t> constant = size.getConstant())
    return itostr(*constant);
  if (size.getKind() == Size::Kind::Symbol)
    return names.sizes[size.getValue()];
  StringRef name = getOperatorName(size.getKind());
  bool isCall = isAlpha(name.front());
  return formatv(isCall     ? "{0}({1}, {2})"
                 : isNested ? "({1} {0} {2})"
                            : "{1} {0} {2}",
                 name, printSize(size.getLhs(), names, !isCall),
                 printSize(size.getRhs(), names, !isCall));
}

static void printEntry(const Entry &entry, raw_ostream &os) {
  const Function &function = entry.getFunction();
  Prototypes prototypes = getPrototypes(entry);
  auto printSizes = [&](ArrayRef<Size> sizes) {
    auto print = [&](const Size &size) { return printSize(size, prototypes); };
    return join(map_range(sizes, print), ", ");
  };
  os << "\n/* " << makeComment(function.name) << '\n';
  for (auto [buffer, name, format] :
       zip_equal(function.buffers, prototypes.buffers, entry.formats)) {
    os << formatv("   {0}: {1}[{2}]", name, getElementName(buffer.type),
                  printSizes(buffer.shape));
    if (!format.empty())
      os << " of " << makeComment(format);
    os << formatv(", byte strides [{0}], aligned to {1}\n",
                  printSizes(buffer.strides), buffer.alignment);
  }
  StringSet<> stated;
  for (const Requirement &requirement : function.requirements)
    if (stated.insert(requirement.message).second)
      os << "   Rule: " << makeComment(requirement.message) << '\n';
  if (!entry.tensors.empty())
    os << "   Takes the tensor " << makeComment(entry.tensors.front())
       << (entry.tensors.size() > 1 ? ", and others like it\n" : "\n");
  os << " */\n"
     << prototypes.call << ";\n"
     << prototypes.workspaceSize << ";\n";
}

std::string printHeader(const Contents &contents) {
  std::string text;
  raw_string_ostream os(text);
  os << kHeaderBanner << "\n\n" << kAbi;
  if (contents.isForVulkan())
    os << '\n' << kVulkanAbi;
  os << formatv(R"(
#ifndef BQUANT_KERNELS_{0}_H
#define BQUANT_KERNELS_{0}_H

#ifdef __cplusplus
extern "C" {{
#endif

/* The functions below as a table, to look them up by name or by tensor. */
const bquant_library *{0}_library(void);
const char *{0}_error_string(bquant_status status);
/* Why the last call that failed on this thread did so. */
const char *{0}_last_error(void);

/* Each function takes device pointers, then its dynamic sizes. It acts as
   bquant_function::call does, and its query as ::workspace_size does. */
)",
                contents.prefix);
  if (contents.isForVulkan())
    os << formatv(R"(
/* What to create the device with. It fails if that lacks any of it. */
bquant_status {0}_vulkan_features(
    VkInstance instance, VkPhysicalDevice device, bquant_vulkan_features *features);
)",
                  contents.prefix);
  for (const Entry &entry : contents.entries)
    printEntry(entry, os);
  os << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return text;
}

} // namespace bquant
