//===- Library.cpp - Opens a compiled shared library ----------------------===//

#include "bquant/Runner/Library.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <dlfcn.h>

using namespace llvm;

namespace bquant {

bool isCompiledFile(StringRef path) {
  // Looking into a pipe would use it up.
  file_magic magic;
  return sys::fs::is_regular_file(path) && !identify_magic(path, magic) &&
         (magic == file_magic::elf_shared_object ||
          magic == file_magic::elf_relocatable ||
          magic == file_magic::elf_executable);
}

static Expected<Library> load(StringRef path) {
  // The loader would map a file that was cut short, and crash on reading it.
  if (Error error = object::ObjectFile::createObjectFile(path).takeError())
    return error;
  // A bare name would be looked for in the system's folders.
  SmallString<128> absolute = path;
  if (std::error_code code = sys::fs::make_absolute(absolute))
    return errorCodeToError(code);
  void *handle = dlopen(absolute.c_str(), RTLD_NOW);
  auto getter = reinterpret_cast<bquant_library_getter>(
      handle ? dlsym(handle, BQUANT_LIBRARY_GETTER) : nullptr);
  if (!getter)
    return createStringError(
        Twine("not a library from quant-compile --emit=shared: ") + dlerror());

  Library library{getter()};
  if (library.kernels->abi_version != BQUANT_ABI_VERSION)
    return createStringError(
        formatv("its ABI version is {0}, but this tool reads {1}",
                library.kernels->abi_version, BQUANT_ABI_VERSION));
  Expected<json::Value> description = json::parse(library.kernels->description);
  if (!description)
    return description.takeError();
  json::Path::Root root("description");
  json::ObjectMapper fields(*description, root);
  if (!fields || !fields.map("shape", library.shape) ||
      !fields.map("targets", library.targets) ||
      !fields.mapOptional("batch_invariant", library.batchInvariant) ||
      !fields.mapOptional("tuning", library.tuning))
    return root.getError();
  return library;
}

Expected<Library> openLibrary(StringRef path) {
  Expected<Library> library = load(path);
  if (!library)
    return createFileError(path, library.takeError());
  return library;
}

} // namespace bquant
