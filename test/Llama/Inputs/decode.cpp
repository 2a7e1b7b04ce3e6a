//===- decode.cpp - Runs llama.cpp as a test tells it ---------------------===//
//
// `decode LOGITS` reads commands from standard input, and writes each token's
// logits as f32.
//
//   load NAME FILE GPU_LAYERS EXPERTS_ON_HOST
//   decode NAME SEQUENCES TOKENS_OF_EACH TOKEN...
//   lora NAME FILE
//   free NAME
//   quantize FILE Q4_K_M_FILE
//
//===----------------------------------------------------------------------===//

#include "ggml-cpu.h"
#include "llama.h"

#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <vector>

namespace {

struct Slot {
  llama_model *model = nullptr;
  llama_context *context = nullptr;
};

} // namespace

static Slot load(std::istream &in) {
  static const std::array<llama_model_tensor_buft_override, 2> kExpertsOnHost =
      {{{"_exps", ggml_backend_cpu_buffer_type()}}};
  std::string path;
  bool hasHostExperts = false;
  llama_model_params modelOptions = llama_model_default_params();
  in >> path >> modelOptions.n_gpu_layers >> hasHostExperts;
  modelOptions.use_extra_bufts = false;
  modelOptions.tensor_buft_overrides =
      hasHostExperts ? kExpertsOnHost.data() : nullptr;
  llama_context_params options = llama_context_default_params();
  options.n_ctx = 1024;
  options.n_seq_max = 4;
  options.kv_unified = true;
  options.n_threads = options.n_threads_batch = 1;
  llama_model *model = llama_model_load_from_file(path.c_str(), modelOptions);
  GGML_ASSERT(model);
  return {model, llama_init_from_model(model, options)};
}

static void decode(std::istream &in, const Slot &slot, std::ostream &out) {
  int sequences = 0, tokens = 0;
  in >> sequences >> tokens;
  llama_batch_ext *batch = llama_batch_ext_init(slot.context);
  for (int sequence = 0; sequence < sequences; ++sequence) {
    llama_pos position =
        llama_memory_seq_pos_max(llama_get_memory(slot.context), sequence);
    for (llama_token i = 0, token = 0; i < tokens && in >> token; ++i) {
      int index = llama_batch_ext_add_token(batch, sequence, token);
      llama_batch_ext_set_pos(batch, index, &++position);
      llama_batch_ext_set_output_logits(batch, index, true);
    }
  }
  GGML_ASSERT(llama_process(slot.context, LLAMA_PROCESS_TYPE_DECODE, batch) ==
              0);
  std::streamsize vocabulary =
      llama_vocab_n_tokens(llama_model_get_vocab(slot.model));
  for (int i = 0; i < sequences * tokens; ++i)
    out.write(reinterpret_cast<char *>(llama_get_logits_ith(slot.context, i)),
              vocabulary * 4);
  llama_batch_ext_free(batch);
}

int main(int, char **argv) {
  llama_log_set(
      [](ggml_log_level level, const char *text, void *) {
        if (level == GGML_LOG_LEVEL_ERROR)
          std::cerr << text;
      },
      nullptr);
  ggml_backend_load_all();
  ggml_backend_load_all();
  std::ofstream logits(argv[1], std::ios::binary);
  std::map<std::string, Slot> slots;
  for (std::string command, name, path; std::cin >> command >> name;) {
    Slot &slot = slots[name];
    if (command == "load") {
      slot = load(std::cin);
    } else if (command == "decode") {
      decode(std::cin, slot, logits);
    } else if (command == "lora" && std::cin >> path) {
      llama_adapter_lora *adapter =
          llama_adapter_lora_init(slot.model, path.c_str());
      float scale = 1;
      GGML_ASSERT(adapter &&
                  !llama_set_adapters_lora(slot.context, &adapter, 1, &scale));
    } else if (command == "quantize" && std::cin >> path) {
      llama_model_quantize_params options =
          llama_model_quantize_default_params();
      options.ftype = LLAMA_FTYPE_MOSTLY_Q4_K_M;
      GGML_ASSERT(!llama_model_quantize(name.c_str(), path.c_str(), &options));
    } else {
      GGML_ASSERT(command == "free");
      llama_free(slot.context);
      llama_model_free(slot.model);
    }
  }
  return 0;
}
