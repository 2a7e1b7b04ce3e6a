//===- groups.cpp - Each kind of group, against ggml's CPU ----------------===//
//
// For each graph it prints "case NAME" and "error SQUARED_ERROR" to standard
// error, with the plugin's own lines between them.
//
//===----------------------------------------------------------------------===//

#include "ggml-alloc.h"
#include "ggml-backend.h"

#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

static constexpr int64_t kRows = 48, kDepth = 256, kExperts = 4, kSlots = 2;

namespace {

/// Makes a graph's leaves, and fills them.
struct Leaves {
  ggml_tensor *floats(int64_t ne0, int64_t ne1 = 1, int64_t ne2 = 1) {
    return ggml_new_tensor_3d(context, GGML_TYPE_F32, ne0, ne1, ne2);
  }
  ggml_tensor *weights(int64_t matrices = 1, ggml_type type = GGML_TYPE_Q4_K) {
    return ggml_new_tensor_3d(context, type, kDepth, kRows, matrices);
  }
  /// The first of all experts in some order, as a router's top-k leaves them.
  ggml_tensor *ids() {
    ggml_tensor *all =
        ggml_new_tensor_2d(context, GGML_TYPE_I32, kExperts, columns);
    return ggml_view_2d(context, all, kSlots, columns, all->nb[1], 0);
  }
  /// Distinct numbers from 1 on, as positions or as rows of a cache.
  ggml_tensor *places(ggml_type type) {
    return ggml_set_name(ggml_new_tensor_1d(context, type, columns), "places");
  }
  void fill() const;

  ggml_context *context;
  int64_t columns;
  ggml_cgraph *graph = ggml_new_graph(context);
};

using Builder = std::function<ggml_tensor *(ggml_context *, Leaves &)>;

} // namespace

void Leaves::fill() const {
  std::mt19937 random(1);
  for (ggml_tensor *tensor = ggml_get_first_tensor(context); tensor;
       tensor = ggml_get_next_tensor(context, tensor)) {
    if (tensor->op != GGML_OP_NONE)
      continue;
    std::vector<float> values(ggml_nelements(tensor)),
        importance(tensor->ne[0], 1);
    std::normal_distribution<float> draw(
        0, ggml_is_quantized(tensor->type) ? 0.1F : 1);
    for (float &value : values)
      value = draw(random);
    std::vector<int32_t> words(ggml_nbytes(tensor) / 4 + 1);
    for (size_t i = 0; i < words.size(); ++i)
      words[i] = static_cast<int32_t>((i + i / kExperts) % kExperts);
    if (std::string(tensor->name) == "places")
      for (size_t i = 0, step = tensor->nb[0] / 4; i + 1 < words.size(); ++i)
        words[i] = i % step ? 0 : static_cast<int32_t>(7 * i / step + 1);
    else if (tensor->type != GGML_TYPE_I32)
      ggml_quantize_chunk(tensor->type, values.data(), words.data(), 0,
                          ggml_nrows(tensor), tensor->ne[0], importance.data());
    ggml_backend_tensor_set(tensor, words.data(), 0, ggml_nbytes(tensor));
  }
}

static std::vector<float> compute(const char *device, const Builder &build,
                                  int64_t columns) {
  ggml_backend_t backend = ggml_backend_init_by_name(device, nullptr);
  Leaves leaves{ggml_init({1 << 20, nullptr, /*no_alloc=*/true}), columns};
  ggml_tensor *result = build(leaves.context, leaves);
  ggml_build_forward_expand(leaves.graph, result);
  ggml_backend_buffer_t buffer =
      ggml_backend_alloc_ctx_tensors(leaves.context, backend);
  leaves.fill();
  ggml_backend_graph_compute(backend, leaves.graph);
  std::vector<float> values(ggml_nelements(result));
  ggml_backend_tensor_get(result, values.data(), 0, ggml_nbytes(result));
  ggml_backend_buffer_free(buffer);
  ggml_free(leaves.context);
  ggml_backend_free(backend);
  return values;
}

static void check(const std::string &name, int64_t columns,
                  const Builder &build) {
  std::fprintf(stderr, "case %s\n", name.c_str());
  std::vector<float> got = compute("CUDA0", build, columns),
                     want = compute("CPU", build, columns);
  double error = 0, norm = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += std::pow(got[i] - want[i], 2);
    norm += std::pow(want[i], 2);
  }
  std::fprintf(stderr, "error %g\n", error / norm);
}

static void checkGlus() {
  for (int op = 0; op < GGML_GLU_OP_COUNT; ++op)
    check(ggml_glu_op_name(static_cast<ggml_glu_op>(op)), 1,
          [=](ggml_context *c, Leaves &l) {
            ggml_tensor *x = l.floats(kDepth),
                        *gate = ggml_mul_mat(c, l.weights(), x),
                        *up = ggml_mul_mat(c, l.weights(), x);
            return op == GGML_GLU_OP_SWIGLU_OAI
                       ? ggml_swiglu_oai(c, gate, up, 1.5F, 1)
                   : op == GGML_GLU_OP_SWIGLU_CLAMP
                       ? ggml_swiglu_clamp(c, gate, up, 1)
                       : ggml_glu_split(c, gate, up,
                                        static_cast<ggml_glu_op>(op));
          });
  check("swapped halves", 3, [](ggml_context *c, Leaves &l) {
    return ggml_swiglu_swapped(
        c, ggml_mul_mat(c, l.weights(), l.floats(kDepth, 3)));
  });
  check("views of experts", 3, [](ggml_context *c, Leaves &l) {
    ggml_tensor *both = ggml_mul_mat_id(c, l.weights(kExperts),
                                        l.floats(kDepth, 1, 3), l.ids());
    auto half = [&](size_t offset) {
      return ggml_view_3d(c, both, kRows / 2, kSlots, 3, both->nb[1],
                          both->nb[2], offset);
    };
    return ggml_swiglu_split(c, half(0), half(both->nb[1] / 2));
  });
}

static void checkSteps() {
  check("steps", 20, [](ggml_context *c, Leaves &l) {
    ggml_tensor *y = ggml_mul(
        c, ggml_mul_mat(c, l.weights(), l.floats(kDepth, 20)), l.floats(1));
    y = ggml_scale_bias(c, ggml_add(c, y, l.floats(kRows)), 0.5F, 3);
    return ggml_add(c, l.floats(kRows, 20), ggml_mul(c, y, l.floats(kRows)));
  });
  check("steps of experts", 3, [](ggml_context *c, Leaves &l) {
    ggml_tensor *ids = l.ids();
    ggml_tensor *y = ggml_mul_mat_id(c, l.weights(kExperts),
                                     l.floats(kDepth, kSlots, 3), ids);
    ggml_tensor *scales =
        ggml_repeat_4d(c, ggml_reshape_2d(c, l.floats(kExperts), 1, kExperts),
                       1, kExperts, 3, 1);
    return ggml_add_id(c, ggml_mul(c, y, ggml_get_rows(c, scales, ids)),
                       l.floats(kRows, kExperts), ids);
  });
  check("shared sums", 1, [](ggml_context *c, Leaves &l) {
    ggml_tensor *y = ggml_mul_mat(c, l.weights(), l.floats(kDepth));
    return ggml_sub(c, ggml_scale(c, y, 3), y);
  });
}

static void checkOperands() {
  check("permuted batches", 3, [](ggml_context *c, Leaves &l) {
    return ggml_mul_mat(c, l.weights(2),
                        ggml_permute(c, l.floats(kDepth, 4, 3), 0, 2, 1, 3));
  });
  check("a view as weights", 1, [](ggml_context *c, Leaves &l) {
    ggml_tensor *cache = l.weights();
    return ggml_mul_mat(c, ggml_view_2d(c, cache, kDepth, 8, cache->nb[1], 0),
                        l.floats(kDepth));
  });
  for (ggml_prec least : {GGML_PREC_BF16, GGML_PREC_F32})
    check(least == GGML_PREC_F32 ? "f32 only" : "bf16 at least", 1,
          [=](ggml_context *c, Leaves &l) {
            ggml_tensor *y = ggml_mul_mat(c, l.weights(), l.floats(kDepth));
            ggml_prec_set_src(y, least, 1);
            return y;
          });
  for (int id = 0; id < GGML_TYPE_COUNT; ++id)
    if (auto type = static_cast<ggml_type>(id);
        ggml_is_quantized(type) && ggml_get_type_traits(type)->to_float)
      check(ggml_type_name(type), 1, [=](ggml_context *c, Leaves &l) {
        return ggml_mul_mat(c, l.weights(1, type), l.floats(kDepth));
      });
}

static void checkAttentionInputs() {
  constexpr int64_t kHead = 16;
  for (int64_t columns : {1, 3})
    for (int mode : {GGML_ROPE_TYPE_NORMAL, GGML_ROPE_TYPE_NEOX})
      check(
          "attention " + std::to_string(columns) + (mode ? " neox" : " normal"),
          columns, [=](ggml_context *c, Leaves &l) {
            ggml_tensor *x =
                ggml_mul(c, ggml_rms_norm(c, l.floats(kDepth, columns), 1e-5F),
                         l.floats(kDepth));
            auto project = [&](ggml_type type) {
              return ggml_reshape_3d(c, ggml_mul_mat(c, l.weights(1, type), x),
                                     kHead, kRows / kHead, columns);
            };
            ggml_tensor *positions = l.places(GGML_TYPE_I32);
            // Half of each head, with YaRN; and all of it, with factors.
            ggml_tensor *q =
                ggml_rope_ext(c, project(GGML_TYPE_Q4_K), positions, nullptr,
                              kHead / 2, mode, 64, 100, 0.25F, 1, 1.1F, 4, 1);
            ggml_tensor *k = ggml_rope_ext(c, project(GGML_TYPE_Q6_K),
                                           positions, l.floats(kHead / 2),
                                           kHead, mode, 0, 100, 1, 0, 1, 0, 0);
            ggml_tensor *cache = ggml_set_rows(
                c, ggml_new_tensor_2d(c, GGML_TYPE_F16, kRows, 20),
                ggml_view_2d(c, k, kRows, columns, k->nb[2], 0),
                l.places(GGML_TYPE_I64));
            return ggml_concat(c, ggml_reshape_2d(c, q, kRows, columns),
                               ggml_cast(c, cache, GGML_TYPE_F32), 1);
          });
  check("one matrix for all heads", 3, [](ggml_context *c, Leaves &l) {
    ggml_tensor *x = ggml_add(
        c,
        ggml_mul(c, ggml_norm(c, l.floats(kDepth, 3), 1e-5F), l.floats(kDepth)),
        l.floats(kDepth));
    ggml_tensor *all = ggml_mul_mat(c, l.weights(), x);
    ggml_tensor *q =
        ggml_view_3d(c, all, kHead, 2, 3, kHead * sizeof(float), all->nb[1], 0);
    ggml_tensor *v = ggml_view_3d(c, all, kHead, 1, 3, kHead * sizeof(float),
                                  all->nb[1], 2 * kHead * sizeof(float));
    q = ggml_rope(c, ggml_rms_norm(c, q, 1e-5F), l.places(GGML_TYPE_I32), kHead,
                  GGML_ROPE_TYPE_NEOX);
    return ggml_concat(c, q, ggml_scale(c, v, 2), 1);
  });
  check("a permuted result", 3, [](ggml_context *c, Leaves &l) {
    ggml_tensor *y = ggml_mul_mat(c, l.weights(), l.floats(kDepth, 3));
    ggml_tensor *square = ggml_reshape_4d(c, y, 4, 2, 6, 3);
    return ggml_add(
        c, ggml_cont_2d(c, ggml_permute(c, square, 0, 2, 1, 3), kRows, 3), y);
  });
}

/// As llama.cpp's `build_moe_ffn` does it.
static void checkMixtures() {
  for (int64_t columns : {1, 3})
    for (bool isBiased : {false, true})
      check(
          "mixture " + std::to_string(columns) + (isBiased ? " biased" : ""),
          columns, [=](ggml_context *c, Leaves &l) {
            ggml_tensor *x = ggml_scale(c, l.floats(kDepth, columns), 0.1F);
            ggml_tensor *logits =
                ggml_mul_mat(c, l.floats(kDepth, kExperts), x);
            ggml_tensor *scores =
                isBiased ? ggml_sigmoid(c, logits) : ggml_soft_max(c, logits);
            ggml_tensor *ids = ggml_argsort_top_k(
                c, isBiased ? ggml_add(c, scores, l.floats(kExperts)) : scores,
                kSlots);
            ggml_tensor *mix = ggml_reshape_2d(
                c,
                ggml_get_rows(
                    c, ggml_reshape_3d(c, scores, 1, kExperts, columns), ids),
                kSlots, columns);
            mix = ggml_div(
                c, mix, ggml_clamp(c, ggml_sum_rows(c, mix), 1e-4F, INFINITY));
            ggml_build_forward_expand(l.graph, mix);
            ggml_tensor *slots =
                ggml_mul_mat_id(c, l.weights(kExperts),
                                ggml_reshape_3d(c, x, kDepth, 1, columns), ids);
            slots =
                ggml_mul(c, slots, ggml_reshape_3d(c, mix, 1, kSlots, columns));
            auto slot = [&](size_t i) {
              return ggml_view_2d(c, slots, kRows, columns, slots->nb[2],
                                  i * slots->nb[1]);
            };
            return ggml_add(c, slot(0), slot(1));
          });
  for (ggml_unary_op op : {GGML_UNARY_OP_RELU, GGML_UNARY_OP_TANH,
                           GGML_UNARY_OP_SILU, GGML_UNARY_OP_GELU})
    check(ggml_unary_op_name(op), 1, [=](ggml_context *c, Leaves &l) {
      return ggml_sqr(
          c, ggml_unary(c, ggml_mul_mat(c, l.weights(), l.floats(kDepth)), op));
    });
}

int main() {
  ggml_backend_load_all();
  checkGlus();
  checkSteps();
  checkAttentionInputs();
  checkMixtures();
  checkOperands();
  return 0;
}
