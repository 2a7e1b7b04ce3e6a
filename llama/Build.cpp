//===- Build.cpp - Whether ggml is the build that we know -----------------===//

#include "Build.h"

#include "BuildIds.inc"
#include "Log.h"
#include "ggml-backend-impl.h"

#include <iomanip>
#include <link.h>
#include <span>

namespace bquant::llama {

/// In hexadecimal; empty if none of the `notes` is one.
static std::string findBuildId(std::span<const uint8_t> notes) {
  auto pad = [](size_t bytes) { return (bytes + 3) / 4 * 4; };
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes.data());
    size_t start = sizeof *note + pad(note->n_namesz);
    if (note->n_type == NT_GNU_BUILD_ID) {
      std::string id;
      for (unsigned byte : notes.subspan(start, note->n_descsz))
        id += concat(std::hex, std::setfill('0'), std::setw(2), byte);
      return id;
    }
    notes = notes.subspan(std::min(notes.size(), start + pad(note->n_descsz)));
  }
  return "";
}

/// That of the loaded file in which `function` lies.
template <typename Function>
static std::string getBuildId(Function *function) {
  struct Search {
    uintptr_t address;
    std::string id;
  } search{reinterpret_cast<uintptr_t>(function)};
  auto visit = [](dl_phdr_info *file, size_t, void *data) {
    Search &search = *static_cast<Search *>(data);
    bool isHere = false;
    search.id.clear();
    for (const ElfW(Phdr) &segment :
         std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      uintptr_t start = file->dlpi_addr + segment.p_vaddr;
      isHere |=
          segment.p_type == PT_LOAD && search.address - start < segment.p_memsz;
      if (segment.p_type == PT_NOTE)
        search.id += findBuildId(
            {reinterpret_cast<const uint8_t *>(start), segment.p_memsz});
    }
    return isHere ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &search) ? search.id : "";
}

std::string describeExpectedBuild() {
  return concat(kBaseId, " and ", kCudaId);
}

bool isExpectedBase() { return getBuildId(ggml_version) == kBaseId; }

bool isExpectedCuda(ggml_backend_reg_t cuda) {
  return getBuildId(cuda->iface.get_name) == kCudaId;
}

} // namespace bquant::llama
