//===- Source.cpp - An artifact as one file of C --------------------------===//

#include "Source.h"

#include "Header.h"
#include "bquant/Runtime/Elements.h"
#include "bquant/Runtime/LaunchTable.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

static constexpr StringLiteral kLauncherHeader =
#include "bquant/Artifact/launcher.h.inc"
    ;
static constexpr StringLiteral kLauncher =
#include "bquant/Artifact/launcher.c.inc"
    ;

static constexpr StringLiteral kCudaLauncher =
#include "bquant/Artifact/cuda.c.inc"
    ;
static constexpr StringLiteral kVulkanHeader =
#include "bquant/Artifact/vulkan_device.h.inc"
    ;
static constexpr StringLiteral kVulkanLauncher =
#include "bquant/Artifact/vulkan.c.inc"
#include "bquant/Artifact/vulkan_buffer.c.inc"
#include "bquant/Artifact/vulkan_device.c.inc"
    ;

/// What the names of a launcher's entries start with.
static StringRef getLauncherPrefix(const Entry &entry) {
  return findVulkanTarget(entry.programs.front().target) ? "bquant_vulkan"
                                                         : "bquant";
}

/// A C string literal of any bytes.
static std::string quote(StringRef bytes) {
  std::string literal;
  raw_string_ostream(literal).write_escaped(bytes);
  return '"' + literal + '"';
}

/// An array of strings that ends with null, and so is never empty.
static std::string listTexts(ArrayRef<std::string> texts) {
  std::string list = "(const char *const[]){";
  for (const std::string &text : texts)
    list += quote(text) + ", ";
  return list + "NULL}";
}

/// The cubins come first, and then the PTX, which a driver has to compile.
static void printImages(const Entry &entry, size_t number, raw_ostream &os) {
  std::string cubins, ptx;
  for (auto [position, program] : enumerate(entry.programs)) {
    LaunchTable table = encodeLaunches(program.functions.front());
    std::string name = formatv("bquant_{0}_{1}", number, position);
    os << formatv("static const int64_t {0}_table[] = {{{1}};\n", name,
                  iterator_range(table.words));
    if (const VulkanTarget *vulkan = findVulkanTarget(program.target)) {
      const bquant_vulkan_needs &needs = vulkan->needs;
      auto print = [](bquant_matrix_shape it) {
        return formatv("{{{0}, {1}, {2}}", it.rows, it.columns, it.depth).str();
      };
      ptx += formatv(
          "  {{NULL, 0, 0, {1}, {0}_table, {2}, {{{3}, {4}, {5}, {6}, {7}}},\n",
          name, table.sharedBytes, listTexts(table.texts), needs.subgroup,
          print(needs.int8), print(needs.f16), needs.vendor, needs.has_bf16);
      continue;
    }
    auto addImage = [&](StringRef kind, StringRef code, std::string &list) {
      os << formatv("static _Alignas(16) const char {0}_{1}[] = ", name, kind)
         << quote(code) << ";\n";
      CapabilityRange range = getCapabilities(program.target, kind == "cubin");
      list += formatv("  {{{0}_{1}, {2}, {3}, {4}, {0}_table, {5}},\n", name,
                      kind, range.min, range.max, table.sharedBytes,
                      listTexts(table.texts));
    };
    if (!program.cubin.empty())
      addImage("cubin", program.cubin, cubins);
    addImage("ptx", program.ptx, ptx);
  }
  os << formatv(R"(static const bquant_image bquant_{0}_images[] = {{
{1}};
static bquant_state bquant_{0}_state = {{
  bquant_{0}_images, sizeof bquant_{0}_images / sizeof(bquant_image)};
)",
                number, cubins + ptx);
}

static void printFunction(const Entry &entry, size_t number, raw_ostream &os) {
  const Function &function = entry.getFunction();
  std::string buffers;
  for (auto [buffer, format] : zip_equal(function.buffers, entry.formats))
    buffers +=
        formatv("{{{0}, \"{1}\", {2}, {3}, {4}, {5:d}}, ", quote(buffer.name),
                getElementName(buffer.type), quote(format),
                quote(buffer.tensor), buffer.alignment, buffer.isResult);
  os << formatv(R"(  {{{0}, {1}, {2}, (const bquant_buffer[]){{{3}{{0}},
   {4}, {5},
   {7}_load, bquant_buffer_sizes, {7}_workspace_size, {7}_call,
   bquant_last_error, &bquant_{6}_state},
)",
                quote(function.name), function.buffers.size(),
                function.sizes.size(), buffers, listTexts(function.sizes),
                listTexts(entry.tensors), number, getLauncherPrefix(entry));
}

static void printWrappers(const Entry &entry, size_t number, raw_ostream &os) {
  Prototypes prototypes = getPrototypes(entry);
  std::string buffers, sizes;
  for (const std::string &name : prototypes.buffers)
    buffers += "(void *)" + name + ", ";
  for (const std::string &name : prototypes.sizes)
    sizes += name + ", ";
  os << formatv(R"({0} {{
  return {5}_call(&bquant_functions[{2}], (void *[]){{{3}NULL},
                     (int64_t[]){{{4}0}, workspace, workspace_bytes, flags,
                     stream);
}
{1} {{
  return {5}_workspace_size(&bquant_functions[{2}], device,
                               (int64_t[]){{{4}0}, bytes);
}
)",
                prototypes.call, prototypes.workspaceSize, number, buffers,
                sizes, getLauncherPrefix(entry));
}

void printSource(const Contents &contents, bool isShared, raw_ostream &os) {
  bool isVulkan = contents.isForVulkan();
  os << printHeader(contents) << "#define BQUANT_PRIVATE static\n"
     << kLauncherHeader << kLauncher;
  if (isVulkan)
    os << kVulkanHeader << kVulkanLauncher;
  else
    os << kCudaLauncher;
  for (auto [number, entry] : enumerate(contents.entries))
    printImages(entry, number, os);
  os << "static const bquant_function bquant_functions[] = {\n";
  for (auto [number, entry] : enumerate(contents.entries))
    printFunction(entry, number, os);
  os << formatv(R"(};
static const bquant_library bquant_table = {{
  BQUANT_ABI_VERSION, {1}, bquant_functions, {2}, {3}, {4}, {5}};
const bquant_library *{0}_library(void) {{ return &bquant_table; }
const char *{0}_error_string(bquant_status status) {{
  return {4}(status);
}
const char *{0}_last_error(void) {{ return bquant_last_error(); }
)",
                contents.prefix, contents.entries.size(),
                quote(describeContents(contents)), quote(contents.source),
                isVulkan ? "bquant_describe" : "bquant_error_string",
                isVulkan ? "bquant_vulkan_unload_library" : "NULL");
  if (isVulkan)
    os << formatv(R"(bquant_status {0}_vulkan_features(
    VkInstance instance, VkPhysicalDevice device, bquant_vulkan_features *features) {{
  return bquant_choose_vulkan_features(instance, device, features);
}
)",
                  contents.prefix);
  for (auto [number, entry] : enumerate(contents.entries))
    printWrappers(entry, number, os);
  // Several object files may go into one program, so they leave this name out.
  if (isShared)
    os << "const bquant_library *bquant_get_library(void) {\n"
          "  return &bquant_table;\n}\n";
}

} // namespace bquant
