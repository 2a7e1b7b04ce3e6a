//===- npy.cpp - Any bytes as a .npy file ---------------------------------===//

#include "bquant/Runner/Npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  llvm::StringRef bytes(reinterpret_cast<const char *>(data), size);
  llvm::consumeError(bquant::parseNpy(bytes).takeError());
  return 0;
}
