//===- Build.h - Whether ggml is the build that we know ---------*- C++ -*-===//

#ifndef BQUANT_LLAMA_BUILD_H
#define BQUANT_LLAMA_BUILD_H

#include "ggml-backend.h"

#include <string>

namespace bquant::llama {

/// What the plugin was built for: the GNU build ids of ggml-base and of the
/// CUDA back end. ggml changes its structs and signatures within one version of
/// its API, and builds from a source package all have the commit "unknown".
std::string describeExpectedBuild();

/// Whether the running ggml-base is that one. It calls nothing of ggml's.
bool isExpectedBase();
/// If so, whether `cuda` is too.
bool isExpectedCuda(ggml_backend_reg_t cuda);

} // namespace bquant::llama

#endif // BQUANT_LLAMA_BUILD_H
