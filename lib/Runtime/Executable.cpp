//===- Executable.cpp - A compiled function, ready to call ----------------===//

#include "bquant/Runtime/Executable.h"

#include "bquant/Runtime/Elements.h"
#include "bquant/Runtime/LaunchTable.h"
#include "bquant/Runtime/VulkanTargets.h"

namespace bquant {

/// The C structures, and what they point into.
struct Executable::Tables {
  Function source;
  std::string cubin, ptx;
  LaunchTable table;
  std::vector<const char *> texts, sizeNames;
  std::vector<bquant_buffer> buffers;
  std::vector<bquant_image> images;
  const char *noTensors = nullptr;
  bquant_state state = {};
  bquant_function function = {};
};

static std::vector<const char *> pointAt(const std::vector<std::string> &all) {
  std::vector<const char *> pointers;
  pointers.reserve(all.size());
  for (const std::string &text : all)
    pointers.push_back(text.c_str());
  return pointers;
}

Executable::Executable(const Program &program, const Function &function)
    : tables(new Tables{function, program.cubin, program.ptx,
                        encodeLaunches(function)}) {
  Tables &own = *tables;
  own.texts = pointAt(own.table.texts);
  own.sizeNames = pointAt(own.source.sizes);
  for (const Buffer &buffer : own.source.buffers)
    own.buffers.push_back({buffer.name.c_str(), getElementName(buffer.type), "",
                           buffer.tensor.c_str(),
                           static_cast<uint32_t>(buffer.alignment),
                           buffer.isResult});
  for (const std::string *code : {&own.cubin, &own.ptx}) {
    if (code->empty())
      continue;
    CapabilityRange range = getCapabilities(program.target, code == &own.cubin);
    own.images.push_back({code->c_str(), range.min, range.max,
                          own.table.sharedBytes, own.table.words.data(),
                          own.texts.data()});
  }
  const VulkanTarget *vulkan = findVulkanTarget(program.target);
  if (vulkan)
    own.images.push_back({nullptr, 0, 0, own.table.sharedBytes,
                          own.table.words.data(), own.texts.data(),
                          vulkan->needs});
  own.state = {own.images.data(), static_cast<uint32_t>(own.images.size())};
  own.function = {.name = own.source.name.c_str(),
                  .buffer_count = static_cast<uint32_t>(own.buffers.size()),
                  .size_count = static_cast<uint32_t>(own.sizeNames.size()),
                  .buffers = own.buffers.data(),
                  .size_names = own.sizeNames.data(),
                  .tensors = &own.noTensors,
                  .load = vulkan ? bquant_vulkan_load : bquant_load,
                  .buffer_sizes = bquant_buffer_sizes,
                  .workspace_size = vulkan ? bquant_vulkan_workspace_size
                                           : bquant_workspace_size,
                  .call = vulkan ? bquant_vulkan_call : bquant_call,
                  .last_error = bquant_last_error,
                  .internal = &own.state};
}

Executable::~Executable() {
  bquant_unload(&tables->state);
  bquant_vulkan_unload(&tables->state);
}

const bquant_function &Executable::get() const { return tables->function; }

} // namespace bquant
