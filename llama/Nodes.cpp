//===- Nodes.cpp - Which of ggml's nodes we can compute -------------------===//

#include "Nodes.h"

#include "Formulas.h"
#include "ggml-impl.h"

#include <algorithm>

namespace bquant::llama {

/// The work of `bquant.top_k` is quadratic in this.
static constexpr int64_t kLongestSort = 512;

bool isIdle(const ggml_tensor *node) {
  return ggml_op_is_empty(node->op) || ggml_is_empty(node) ||
         !(node->flags & GGML_TENSOR_FLAG_COMPUTE);
}

bool isProduct(const ggml_tensor *node) {
  return (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) &&
         !isIdle(node);
}

bool isQuantizedProduct(const ggml_tensor *node) {
  return isProduct(node) && ggml_is_quantized(node->src[0]->type);
}

bool isNorm(const ggml_tensor *node) {
  return node->op == GGML_OP_RMS_NORM || node->op == GGML_OP_NORM;
}

static bool isFloat(ggml_type type) {
  return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 ||
         type == GGML_TYPE_BF16;
}

static bool isPlain(const ggml_tensor *tensor, ggml_type type = GGML_TYPE_F32) {
  return tensor->type == type && ggml_is_contiguous(tensor);
}

bool isBatched(const ggml_tensor *product) {
  const ggml_tensor *input = product->src[1];
  return product->op == GGML_OP_MUL_MAT &&
         (!ggml_is_matrix(product->src[0]) ||
          !(ggml_is_contiguous(input) || ggml_is_matrix(input)));
}

int64_t countColumns(const ggml_tensor *product) {
  const ggml_tensor *input = product->src[1];
  return product->op == GGML_OP_MUL_MAT_ID ? input->ne[2]
         : isBatched(product)              ? input->ne[1]
                                           : ggml_nrows(input);
}

std::string findObstacle(const ggml_tensor *product) {
  const ggml_tensor *weights = product->src[0], *input = product->src[1],
                    *ids = product->src[2];
  // Such as a quantized KV cache, whose every length would be a new kernel.
  if (weights->op != GGML_OP_NONE || !ggml_is_contiguous(weights))
    return "its matrix is a view or a result, and not a model's weights";
  if (input->type != GGML_TYPE_F32 || product->type != GGML_TYPE_F32)
    return "its activations are not f32";
  if (input->nb[0] != sizeof(float) || !ggml_is_contiguous(product) ||
      (ids && ids->nb[0] != sizeof(int32_t)))
    return "a row of its operands has gaps";
  if (!ggml_is_quantized(weights->type))
    return isFloat(weights->type) && !ids && !isBatched(product)
               ? ""
               : "it is dense, and no single matrix";
  if (ggml_prec_get_src(product, 1) == GGML_PREC_F32)
    return "the model forbids rounding its activations";
  if (ids && input->ne[1] != 1 && input->ne[1] != ids->ne[0])
    return "its slots share activations in groups";
  return "";
}

const ggml_tensor *skipReshapes(const ggml_tensor *tensor) {
  while (tensor->op == GGML_OP_RESHAPE)
    tensor = tensor->src[0];
  return tensor;
}

static bool haveSameRows(const ggml_tensor *lhs, const ggml_tensor *rhs) {
  return std::equal(lhs->ne + 1, lhs->ne + GGML_MAX_DIMS, rhs->ne + 1);
}

std::optional<Extent> findExtent(const ggml_tensor *node) {
  const ggml_tensor *other = node->src[1];
  if (haveSameRows(other, node) &&
      (other->ne[0] == node->ne[0] || other->ne[0] == 1))
    return other->ne[0] == node->ne[0] ? Extent::Whole : Extent::OneForEachRow;
  if (ggml_nrows(other) == 1 &&
      (other->ne[0] == node->ne[0] || other->ne[0] == 1))
    return other->ne[0] == node->ne[0] ? Extent::OneRow : Extent::OneNumber;
  return std::nullopt;
}

std::optional<Window> findWindow(const ggml_tensor *view, int64_t columns) {
  if ((view->op != GGML_OP_VIEW && view->op != GGML_OP_RESHAPE) ||
      ggml_is_empty(view))
    return std::nullopt;
  const ggml_tensor *whole = view->src[0];
  while (whole->op == GGML_OP_VIEW && !ggml_is_contiguous(whole))
    whole = whole->src[0];
  auto size = static_cast<int64_t>(ggml_type_size(view->type));
  auto offset = static_cast<int64_t>(view->view_offs - whole->view_offs);
  if (!ggml_is_contiguous(whole) || ggml_nrows(view) % columns || offset < 0 ||
      offset % size)
    return std::nullopt;

  // Its first dimensions have no gaps, and the others all take the same step.
  for (int dims : {1, 2, 3, 4}) {
    int64_t count = 1, pieces = 1;
    for (int dim = 0; dim < GGML_MAX_DIMS; ++dim)
      (dim < dims ? count : pieces) *= view->ne[dim];
    int64_t length = ggml_nelements(whole) / pieces, step = size;
    bool isRegular = true;
    for (int dim = 0; dim < GGML_MAX_DIMS; step *= view->ne[dim++]) {
      step = dim == dims ? length * size : step;
      isRegular = isRegular && (view->ne[dim] == 1 ||
                                static_cast<int64_t>(view->nb[dim]) == step);
    }
    if (isRegular && pieces % columns == 0 &&
        length * pieces == ggml_nelements(whole) &&
        offset / size + count <= length)
      return Window{whole, pieces / columns, length, offset / size, count};
  }
  return std::nullopt;
}

static bool areIds(const ggml_tensor *ids, int64_t slots, int64_t columns) {
  return ids->type == GGML_TYPE_I32 && ids->nb[0] == sizeof(int32_t) &&
         ids->ne[0] == slots && ids->ne[1] == columns && ggml_is_matrix(ids);
}

/// Whether `tensor` has some rows for each column, in just that order.
static bool hasRowsByColumn(const ggml_tensor *tensor, int64_t columns) {
  return tensor->ne[2] == columns && tensor->ne[3] == 1;
}

static bool isRowsWrite(const ggml_tensor *node, int64_t columns) {
  const ggml_tensor *rows = node->src[0], *places = node->src[1],
                    *cache = node->src[2];
  return isFloat(cache->type) && ggml_is_contiguous(cache) &&
         ggml_is_matrix(cache) && rows->type == GGML_TYPE_F32 &&
         ggml_is_matrix(rows) && rows->ne[1] == columns &&
         isPlain(places, GGML_TYPE_I64) && ggml_is_vector(places);
}

bool isComputable(const ggml_tensor *node, int64_t columns) {
  if (node->op == GGML_OP_SET_ROWS)
    return isRowsWrite(node, columns);
  const ggml_tensor *first = node->src[0], *second = node->src[1];
  if (node->view_src || !first || first->type != GGML_TYPE_F32 ||
      ggml_nrows(node) % columns ||
      !isPlain(node,
               node->op == GGML_OP_ARGSORT ? GGML_TYPE_I32 : GGML_TYPE_F32))
    return false;
  switch (node->op) {
  case GGML_OP_ADD:
  case GGML_OP_SUB:
  case GGML_OP_MUL:
  case GGML_OP_DIV:
    return second->type == GGML_TYPE_F32 && findExtent(node);
  case GGML_OP_NORM:
  case GGML_OP_RMS_NORM:
  case GGML_OP_SUM_ROWS:
    return true;
  case GGML_OP_SOFT_MAX:
    return !second && !node->src[2] && ggml_get_op_params_f32(node, 0) == 1;
  case GGML_OP_ARGSORT:
    return ggml_get_op_params_i32(node, 0) == GGML_SORT_ORDER_DESC &&
           node->ne[0] <= kLongestSort;
  case GGML_OP_GLU:
    return ggml_get_glu_op(node) <= GGML_GLU_OP_SWIGLU_CLAMP &&
           (second || first->ne[0] % 2 == 0);
  case GGML_OP_ADD_ID:
    return isPlain(second) && ggml_is_matrix(second) &&
           hasRowsByColumn(node, columns) &&
           areIds(node->src[2], node->ne[1], columns);
  // These two pick a number for each slot: its expert's score or scale.
  case GGML_OP_REPEAT:
    return node->ne[0] == 1 && hasRowsByColumn(node, columns) &&
           ggml_nelements(first) == node->ne[1] && first->ne[1] == node->ne[1];
  case GGML_OP_GET_ROWS:
    return node->ne[0] == 1 && hasRowsByColumn(first, columns) &&
           areIds(second, node->ne[1], columns);
  case GGML_OP_ROPE:
    return hasRowsByColumn(node, columns) && isPlain(second, GGML_TYPE_I32) &&
           ggml_nelements(second) == columns && readRotation(node) &&
           (!node->src[2] ||
            (isPlain(node->src[2]) && ggml_is_vector(node->src[2])));
  default:
    return isUnaryFormula(node);
  }
}

} // namespace bquant::llama
