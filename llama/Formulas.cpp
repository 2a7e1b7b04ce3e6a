//===- Formulas.cpp - The arithmetic of ggml's ops ------------------------===//

#include "Formulas.h"

#include "ggml-impl.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace bquant::llama {

static Scalar getLogisticDivisor(const Scalar &x, double slope) {
  return (x * -slope).approximate("math.exp") + 1;
}

static Scalar swish(const Scalar &x, double slope) {
  return x / getLogisticDivisor(x, slope);
}

static Scalar gelu(const Scalar &x, const Scalar &odd) {
  Scalar half = x * 0.5;
  return half * (odd + 1);
}

static Scalar clamp(const Scalar &x, double least, double most) {
  return x.apply("arith.minnumf", most).apply("arith.maxnumf", least);
}

/// Empty for one that we lack.
static std::optional<Scalar> activate(ggml_unary_op op, const Scalar &x) {
  switch (op) {
  case GGML_UNARY_OP_RELU:
    return x.apply("arith.maxnumf", 0);
  case GGML_UNARY_OP_TANH:
    return x.apply("math.tanh");
  case GGML_UNARY_OP_SILU:
    return swish(x, 1);
  case GGML_UNARY_OP_GELU_QUICK:
    return swish(x, 1.702);
  case GGML_UNARY_OP_GELU_ERF:
    return gelu(x, (x * std::sqrt(0.5)).apply("math.erf"));
  case GGML_UNARY_OP_GELU:
    return gelu(x,
                ((x * x * 0.044715 + 1) * x * std::sqrt(2 / std::numbers::pi))
                    .apply("math.tanh"));
  case GGML_UNARY_OP_SIGMOID: {
    Scalar divisor = getLogisticDivisor(x, 1);
    return x.body->add("arith.constant 1.0 : f32") / divisor;
  }
  default:
    return std::nullopt;
  }
}

bool isUnaryFormula(const ggml_tensor *node) {
  Body unused;
  return node->op == GGML_OP_UNARY
             ? activate(ggml_get_unary_op(node), {&unused}).has_value()
             : node->op == GGML_OP_SCALE || node->op == GGML_OP_CLAMP ||
                   node->op == GGML_OP_SQR;
}

Scalar applyUnary(const ggml_tensor *node, const Scalar &x) {
  float first = ggml_get_op_params_f32(node, 0),
        second = ggml_get_op_params_f32(node, 1);
  return node->op == GGML_OP_SCALE   ? x * first + second
         : node->op == GGML_OP_CLAMP ? clamp(x, first, second)
         : node->op == GGML_OP_SQR   ? x * x
                                     : *activate(ggml_get_unary_op(node), x);
}

Scalar applyBinary(const ggml_tensor *node, const Scalar &lhs,
                   const Scalar &rhs) {
  return node->op == GGML_OP_MUL   ? lhs * rhs
         : node->op == GGML_OP_DIV ? lhs / rhs
         : node->op == GGML_OP_SUB ? lhs - rhs
                                   : lhs + rhs;
}

Scalar applyGlu(const ggml_tensor *glu, Scalar gate, Scalar up) {
  ggml_glu_op op = ggml_get_glu_op(glu);
  if (op == GGML_GLU_OP_SWIGLU_OAI || op == GGML_GLU_OP_SWIGLU_CLAMP) {
    float bound = ggml_get_op_params_f32(glu, 3);
    gate = gate.apply("arith.minnumf", bound);
    up = clamp(up, -bound, bound);
  }
  if (op == GGML_GLU_OP_SWIGLU_OAI) {
    gate = swish(gate, ggml_get_op_params_f32(glu, 2));
    return gate * (up + 1);
  }
  return *activate(op == GGML_GLU_OP_REGLU         ? GGML_UNARY_OP_RELU
                   : op == GGML_GLU_OP_GEGLU       ? GGML_UNARY_OP_GELU
                   : op == GGML_GLU_OP_GEGLU_ERF   ? GGML_UNARY_OP_GELU_ERF
                   : op == GGML_GLU_OP_GEGLU_QUICK ? GGML_UNARY_OP_GELU_QUICK
                                                   : GGML_UNARY_OP_SILU,
                   gate) *
         up;
}

/// YaRN blends each pair's own angle with the stretched one, along a ramp.
std::optional<Rotation> readRotation(const ggml_tensor *rope) {
  auto getInteger = [&](unsigned i) { return ggml_get_op_params_i32(rope, i); };
  auto getFloat = [&](unsigned i) { return ggml_get_op_params_f32(rope, i); };
  int32_t dims = getInteger(1), mode = getInteger(2),
          trainedLength = getInteger(4), skipped = getInteger(15);
  if ((mode != GGML_ROPE_TYPE_NORMAL && mode != GGML_ROPE_TYPE_NEOX) ||
      skipped != 0 || dims < 2 || dims % 2)
    return std::nullopt;
  float base = getFloat(5), stretch = getFloat(6), blend = getFloat(7);
  std::array<float, 2> ramp = {};
  ggml_rope_yarn_corr_dims(dims, trainedLength, base, getFloat(9), getFloat(10),
                           ggml_rope_get_truncate(rope), ramp.data());

  Rotation rotation{{},
                    getFloat(8) *
                        (blend != 0 ? 1 - 0.1 * std::log(double{stretch}) : 1),
                    mode == GGML_ROPE_TYPE_NEOX};
  for (int32_t pair = 0; pair < dims / 2; ++pair) {
    double along = (static_cast<double>(pair) - ramp[0]) /
                   std::max(ramp[1] - ramp[0], 0.001F);
    double own = blend != 0 ? blend * (1 - std::clamp(along, 0.0, 1.0)) : 0;
    rotation.angles.push_back(std::pow(base, -2.0 * pair / dims) *
                              (own + (1 - own) * stretch));
  }
  return rotation;
}

} // namespace bquant::llama
