//===- checkpoint.cpp - Any bytes as a checkpoint -------------------------===//
//
// The seeds decide whether a run explores GGUF or safetensors. Bytes that start
// as JSON are also tried as an index.
//
//===----------------------------------------------------------------------===//

#include "bquant/Import/ModuleWriter.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;
using namespace bquant;

static void importAll(const Checkpoint &checkpoint) {
  std::optional<ModelConfig> config =
      expectedToOptional(ModelConfig::read(checkpoint));
  if (!config)
    return;
  ModuleWriter plain(checkpoint.getContainer(), {.addsBias = false});
  ModuleWriter full(checkpoint.getContainer(), {.quantization = "nvfp4"});
  for (const StoredTensor &tensor : checkpoint.getTensors()) {
    // Lets the sanitizer see a tensor that reaches outside its file.
    if (!tensor.data.empty())
      nulls() << tensor.data.front() << tensor.data.back();
    TensorRole role = classifyTensor(checkpoint, *config, tensor);
    if (role.kind != TensorRole::Kind::Codes)
      continue;
    consumeError(plain.add(role.weights));
    consumeError(full.add(role.weights));
  }
  plain.print(nulls());
  full.print(nulls());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef bytes(reinterpret_cast<const char *>(data), size);
  SmallString<128> path;
  int descriptor = -1;
  if (sys::fs::createTemporaryFile(
          "fuzz", bytes.starts_with("{") ? "json" : "bin", descriptor, path))
    report_fatal_error("cannot create a temporary file");
  raw_fd_ostream(descriptor, /*shouldClose=*/true) << bytes;
  if (Expected<Checkpoint> checkpoint = Checkpoint::open(path))
    importAll(*checkpoint);
  else
    consumeError(checkpoint.takeError());
  return sys::fs::remove(path) ? -1 : 0;
}
