//===- prepare.cpp - Fills the cache for a model ahead of time ------------===//
//
// It runs the model with the plugin at each range of batch sizes, which
// compiles the functions and holds their trials.
//
//===----------------------------------------------------------------------===//

#include "llama.h"

#include <charconv>
#include <cstdio>
#include <filesystem>
#include <string_view>

static bool parseFlag(std::string_view word, std::string_view name,
                      int &value) {
  if (!word.starts_with(name))
    return false;
  auto [end, error] =
      std::from_chars(word.data() + name.size(), word.end(), value);
  return error == std::errc() && end == word.end() && value >= 0;
}

static int fail(const char *message) {
  std::fprintf(stderr, "quant-llama-prepare: error: %s\n", message);
  return 1;
}

/// A prompt wants the logits of its last token; parallel slots and drafts, all.
static bool decode(llama_context *context, int tokens, bool wantsAll) {
  int vocabulary =
      llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
  llama_memory_clear(llama_get_memory(context), /*data=*/false);
  llama_batch_ext *batch = llama_batch_ext_init(context);
  for (llama_pos position = 0; position < tokens; ++position) {
    // Tokens that differ choose experts as text would.
    int index = llama_batch_ext_add_token(
        batch, 0, (1000 + 7919 * position) % vocabulary);
    llama_batch_ext_set_pos(batch, index, &position);
    llama_batch_ext_set_output_logits(batch, index,
                                      wantsAll || position == tokens - 1);
  }
  bool hasRun = llama_process(context, LLAMA_PROCESS_TYPE_DECODE, batch) == 0;
  llama_synchronize(context);
  llama_batch_ext_free(batch);
  return hasRun;
}

int main(int argc, char **argv) {
  llama_model_params modelOptions = llama_model_default_params();
  llama_context_params options = llama_context_default_params();
  int most = static_cast<int>(options.n_ubatch);
  bool isValid = argc > 1 && argv[1][0] != '-';
  for (int i = 2; i < argc; ++i)
    isValid &= parseFlag(argv[i], "--gpu-layers=", modelOptions.n_gpu_layers) ||
               parseFlag(argv[i], "--ubatch-size=", most);
  if (!isValid || most < 1 || most > 1 << 16)
    return fail("usage: quant-llama-prepare model.gguf [--gpu-layers=N] "
                "[--ubatch-size=N]");

  llama_log_set(
      [](ggml_log_level level, const char *text, void *) {
        if (level == GGML_LOG_LEVEL_ERROR)
          std::fputs(text, stderr);
      },
      nullptr);
  auto plugin = std::filesystem::read_symlink("/proc/self/exe")
                    .replace_filename("libggml-bquant.so");
  ggml_backend_load_all_from_path(BQUANT_LLAMA_LIBRARIES);
  if (!ggml_backend_load(plugin.c_str()))
    return fail("the plugin did not load");
  llama_model *model = llama_model_load_from_file(argv[1], modelOptions);
  options.n_ctx = options.n_batch = options.n_ubatch = most;
  llama_context *context =
      model ? llama_init_from_model(model, options) : nullptr;
  if (!context)
    return fail("cannot load the model");

  // The ranges of columns end at 1, 4, 8, 16 and so on.
  for (int tokens = 1; tokens / 2 < most || tokens == 4;
       tokens = tokens == 1 ? 4 : 2 * tokens)
    for (bool wantsAll : {true, false})
      if (!decode(context, std::min(tokens, most), wantsAll))
        return fail("cannot run the model");
  llama_free(context);
  llama_model_free(model);
  return 0;
}
