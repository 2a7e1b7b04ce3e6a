//===- checkpoint.cpp - Any bytes as a checkpoint -------------------------===//
//
// The seeds decide whether a run explores GGUF or safetensors. Bytes that start
// as JSON are also tried as an index. What follows a line of dashes is
// config.json, and what follows another is quantize_config.json.
//
//===----------------------------------------------------------------------===//

#include "bquant/Import/ModuleWriter.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace bquant;

static void importAll(const Checkpoint &checkpoint) {
  std::optional<Model> model = expectedToOptional(Model::read(checkpoint, {}));
  if (!model)
    return;
  ModuleWriter plain(*model, {.addsBias = false});
  ModuleWriter full(*model, {.quantization = "nvfp4", .sortsColumns = true});
  for (const StoredTensor &tensor : concat<const StoredTensor>(
           checkpoint.getTensors(), checkpoint.getStacks())) {
    // Lets the sanitizer see a tensor that reaches outside its file.
    if (!tensor.data.empty())
      nulls() << tensor.data.front() << tensor.data.back();
    TensorRole role = model->classify(tensor);
    if (role.kind != TensorRole::Kind::Codes)
      continue;
    consumeError(plain.add(role.weights));
    consumeError(full.add(role.weights));
  }
  plain.print(nulls());
  full.print(nulls());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  SmallVector<StringRef, 3> files;
  StringRef(reinterpret_cast<const char *>(data), size)
      .split(files, "\n----\n", 2);
  SmallString<128> folder;
  if (sys::fs::createUniqueDirectory("fuzz", folder))
    report_fatal_error("cannot create a temporary folder");
  StringRef names[] = {files[0].starts_with("{") ? "/model.json" : "/model.bin",
                       "/config.json", "/quantize_config.json"};
  for (auto [name, bytes] : zip(names, files)) {
    std::error_code code;
    raw_fd_ostream((folder + name).str(), code) << bytes;
  }
  if (Expected<Checkpoint> checkpoint =
          Checkpoint::open((folder + names[0]).str()))
    importAll(*checkpoint);
  else
    consumeError(checkpoint.takeError());
  return sys::fs::remove_directories(folder) ? -1 : 0;
}
