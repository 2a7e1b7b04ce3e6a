//===- FunctionText.cpp - A group of nodes as a bquant function -----------===//

#include "FunctionText.h"

#include "Log.h"
#include "ggml-impl.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace bquant::llama {

using Extent = Step::Extent;
using Sizes = std::vector<int64_t>;

static constexpr int64_t kDynamic = -1;
/// For one matrix. Beyond, scaling each group of q8 costs more than decoding
/// the weights to bf16.
static constexpr int64_t kMostColumnsOfQ8 = 16;

static std::string getFormatName(ggml_type type) {
  // Their bytes differ from those of the planar formats.
  bool isFp4 = type == GGML_TYPE_MXFP4 || type == GGML_TYPE_NVFP4;
  return concat(isFp4 ? "gguf_" : "", ggml_type_name(type));
}

static std::string listSizes(const Sizes &sizes, const char *separator) {
  std::string text;
  for (int64_t size : sizes)
    text += (text.empty() ? "" : separator) +
            (size == kDynamic ? "?" : std::to_string(size));
  return text;
}

/// The first `rank` of ggml's sizes, outermost first.
static Sizes getSizes(const ggml_tensor *tensor, int rank) {
  return {std::reverse_iterator(tensor->ne + rank),
          std::reverse_iterator(&tensor->ne[0])};
}

std::string describeWeights(const ggml_tensor *weights) {
  return ggml_type_name(weights->type) +
         (" " +
          listSizes(getSizes(weights, std::max(ggml_n_dims(weights), 2)), "x"));
}

static std::string getDenseType(const Sizes &sizes,
                                const char *element = "f32") {
  return concat("tensor<", listSizes(sizes, "x"), sizes.empty() ? "" : "x",
                element, ">");
}

static std::string getQuantizedType(const Sizes &sizes,
                                    const std::string &format) {
  return concat("!bquant.tensor<", listSizes(sizes, "x"), ", ", format, ">");
}

namespace {

struct Value {
  std::string name, type;
};

/// The scalar ops between a group's sums and its result.
class Epilogue {
public:
  /// `loops` names the result's dimensions, such as "d0, d1".
  explicit Epilogue(std::string loops) : loops(std::move(loops)) {}

  /// The element of `tensor` that `indices` choose.
  std::string read(const Value &tensor, const std::string &indices) {
    inputs.push_back(tensor);
    maps += concat("affine_map<(", loops, ") -> (", indices, ")>, ");
    return concat("%in", inputs.size());
  }
  std::string apply(const char *op, const std::string &operands) {
    body += concat("    %v", ++count, " = ", op, " ", operands, " : f32\n");
    return concat("%v", count);
  }
  std::string constant(double value) {
    return apply("arith.constant",
                 concat("0x", std::hex,
                        std::bit_cast<uint32_t>(static_cast<float>(value))));
  }
  std::string add(const std::string &lhs, const std::string &rhs) {
    return apply("arith.addf", lhs + ", " + rhs);
  }
  std::string multiply(const std::string &lhs, const std::string &rhs) {
    return apply("arith.mulf", lhs + ", " + rhs);
  }
  std::string applyGlu(const ggml_tensor *glu, std::string gate,
                       std::string up);

  /// The op that gives %y, whose elements are `result`.
  std::string print(const std::string &result, size_t rank) const;

private:
  /// x / (1 + exp(-slope x))
  std::string swish(const std::string &x, double slope) {
    std::string power = apply("math.exp", multiply(x, constant(-slope)));
    return apply("arith.divf", x + ", " + add(power, constant(1)));
  }
  /// x / 2 * (1 + odd)
  std::string gelu(const std::string &x, const std::string &odd) {
    std::string half = multiply(x, constant(0.5));
    return multiply(half, add(odd, constant(1)));
  }

  std::string loops, maps, body;
  std::vector<Value> inputs;
  unsigned count = 0;
};

class FunctionWriter {
public:
  explicit FunctionWriter(const Group &group);
  FunctionText write();

private:
  Value addArgument(const std::string &type, const Sizes &sizes,
                    const ggml_tensor *view = nullptr);
  Value addOp(const std::string &text, const std::string &type);
  Sizes getResultSizes(int64_t rows) const;
  Value roundInput(const Value &input, const Sizes &sizes);
  std::vector<Value> takeHalves(const Value &weights, Sizes sizes);
  std::string applyStep(const Step &step, const std::string &value,
                        Epilogue &epilogue);

  const Group &group;
  const ggml_tensor *weights, *input;
  /// Of x, and of the weights.
  int rank = 2;
  /// The result's sizes but the last, and the names of those loops.
  Sizes leading;
  std::string leadingLoops;
  /// Tokens, with experts; and the most that the function serves.
  int64_t columns = 0, limit = 0;
  bool usesQ8 = false;
  Value ids;
  std::string arguments, body;
  unsigned count = 0;
};

} // namespace

std::string Epilogue::applyGlu(const ggml_tensor *glu, std::string gate,
                               std::string up) {
  ggml_glu_op op = ggml_get_glu_op(glu);
  if (op == GGML_GLU_OP_SWIGLU_OAI || op == GGML_GLU_OP_SWIGLU_CLAMP) {
    float bound = ggml_get_op_params_f32(glu, 3);
    std::string most = constant(bound), least = constant(-bound);
    gate = apply("arith.minnumf", gate + ", " + most);
    up = apply("arith.maxnumf",
               apply("arith.minnumf", up + ", " + most) + ", " + least);
  }
  switch (op) {
  case GGML_GLU_OP_REGLU:
    return multiply(apply("arith.maxnumf", gate + ", " + constant(0)), up);
  case GGML_GLU_OP_GEGLU: {
    std::string square = multiply(gate, gate);
    std::string cubic = multiply(square, constant(0.044715));
    cubic = multiply(gate, add(cubic, constant(1)));
    cubic = multiply(cubic, constant(std::sqrt(2 / std::numbers::pi)));
    return multiply(gelu(gate, apply("math.tanh", cubic)), up);
  }
  case GGML_GLU_OP_GEGLU_ERF:
    return multiply(
        gelu(gate, apply("math.erf", multiply(gate, constant(std::sqrt(0.5))))),
        up);
  case GGML_GLU_OP_GEGLU_QUICK:
    return multiply(swish(gate, 1.702), up);
  case GGML_GLU_OP_SWIGLU_OAI:
    gate = swish(gate, ggml_get_op_params_f32(glu, 2));
    return multiply(gate, add(up, constant(1)));
  default:
    return multiply(swish(gate, 1), up);
  }
}

std::string Epilogue::print(const std::string &result, size_t rank) const {
  std::string names, types, elements, iterators;
  for (size_t i = 0; i < inputs.size(); ++i) {
    names += (i ? ", " : "") + inputs[i].name;
    types += (i ? ", " : "") + inputs[i].type;
    elements += concat("%in", i + 1, ": f32, ");
  }
  for (size_t i = 0; i < rank; ++i)
    iterators += i ? R"(, "parallel")" : R"("parallel")";
  const Value &sums = inputs.front();
  return concat(
      "  %y = linalg.generic {indexing_maps = [", maps, "affine_map<(", loops,
      ") -> (", loops, ")>], iterator_types = [", iterators, "]}\n      ins(",
      names, " : ", types, ") outs(", sums.name, " : ", sums.type,
      ") {\n  ^bb0(", elements, "%unused: f32):\n", body, "    linalg.yield ",
      result, " : f32\n  } -> ", sums.type, "\n");
}

FunctionWriter::FunctionWriter(const Group &group)
    : group(group), weights(group.getWeights()), input(group.getInput()) {
  const ggml_tensor *product = group.branches[0].product;
  if (group.getIds())
    rank = 3;
  else if (!ggml_is_matrix(weights) ||
           !(ggml_is_contiguous(input) || ggml_is_matrix(input)))
    rank = 4;
  columns = rank == 2 ? ggml_nrows(input) : input->ne[rank == 3 ? 2 : 1];
  leading = getSizes(product, rank);
  leading.pop_back();
  leading[rank == 4 ? 2 : 0] = columns == 1 ? 1 : kDynamic;
  for (size_t dim = 0; dim < leading.size(); ++dim)
    leadingLoops += concat(dim ? ", d" : "d", dim);

  // Each range of columns gets one schedule, when a batch first falls into it.
  limit =
      columns == 1 ? 1 : std::max<int64_t>(std::bit_ceil<uint64_t>(columns), 4);
  int64_t each =
      group.getIds() ? limit * product->ne[1] / weights->ne[2] : limit;
  ggml_prec least = ggml_prec_get_src(product, 1);
  usesQ8 = each <= kMostColumnsOfQ8 && least != GGML_PREC_BF16 &&
           least != GGML_PREC_F16;
}

/// `view` gives the strides, if it is not contiguous.
Value FunctionWriter::addArgument(const std::string &type, const Sizes &sizes,
                                  const ggml_tensor *view) {
  std::string names, attributes;
  for (int64_t size : sizes)
    names += concat(names.empty() ? "" : ", ",
                    size == kDynamic ? R"("N")" : R"("")");
  if (std::ranges::count(sizes, kDynamic))
    attributes = "bquant.dims = [" + names + "]";
  if (view && !ggml_is_contiguous(view)) {
    Sizes strides;
    for (size_t dim = sizes.size(); dim--;)
      strides.push_back(static_cast<int64_t>(view->nb[dim] / view->nb[0]));
    attributes +=
        concat(attributes.empty() ? "" : ", ", "bquant.strides = strided<[",
               listSizes(strides, ", "), "]>");
  }
  Value value{concat("%a", ++count), type};
  arguments += concat(arguments.empty() ? "" : ",", "\n    ", value.name, ": ",
                      type, " {", attributes, "}");
  return value;
}

Value FunctionWriter::addOp(const std::string &text, const std::string &type) {
  Value value{concat("%t", ++count), type};
  body += concat("  ", value.name, " = ", text, " ", type, "\n");
  return value;
}

Sizes FunctionWriter::getResultSizes(int64_t rows) const {
  Sizes sizes = leading;
  sizes.push_back(rows);
  return sizes;
}

Value FunctionWriter::roundInput(const Value &x, const Sizes &sizes) {
  return addOp(concat(usesQ8 ? "bquant.quantize " : "arith.truncf ", x.name,
                      " : ", x.type, " to"),
               usesQ8 ? getQuantizedType(sizes, "q8")
                      : getDenseType(sizes, "bf16"));
}

std::vector<Value> FunctionWriter::takeHalves(const Value &whole, Sizes sizes) {
  int64_t rows = sizes.end()[-2] /= 2;
  std::vector<Value> halves;
  for (bool isSecond : {group.isSwapped, !group.isSwapped})
    halves.push_back(
        addOp(concat("bquant.slice ", whole.name, " from ", isSecond ? rows : 0,
                     " : ", whole.type, " to"),
              getQuantizedType(sizes, getFormatName(weights->type))));
  return halves;
}

std::string FunctionWriter::applyStep(const Step &step,
                                      const std::string &value,
                                      Epilogue &epilogue) {
  if (step.extent == Extent::None) {
    std::string scaled = epilogue.multiply(
        value, epilogue.constant(ggml_get_op_params_f32(step.node, 0)));
    return epilogue.add(
        scaled, epilogue.constant(ggml_get_op_params_f32(step.node, 1)));
  }
  int64_t rows = step.node->ne[0];
  Sizes sizes, picked;
  std::string indices, all = leadingLoops + ", m";
  if (step.extent == Extent::Row)
    sizes = {rows}, indices = "m";
  else if (step.extent == Extent::Element)
    sizes = getResultSizes(rows), indices = all;
  else if (step.extent == Extent::Expert)
    sizes = {step.operand->ne[1]}, picked = leading, indices = leadingLoops;
  else if (step.extent == Extent::ExpertRow)
    sizes = getSizes(step.operand, 2), picked = getResultSizes(rows),
    indices = all;
  Value operand = addArgument(getDenseType(sizes), sizes);
  if (!picked.empty())
    operand = addOp(concat("bquant.gather ", operand.name, " ids(", ids.name,
                           " : ", ids.type, ") : ", operand.type, " to"),
                    getDenseType(picked));
  std::string other = epilogue.read(operand, indices);
  return step.node->op == GGML_OP_MUL ? epilogue.multiply(value, other)
                                      : epilogue.add(value, other);
}

FunctionText FunctionWriter::write() {
  std::string format = getFormatName(weights->type);
  Sizes weightSizes = getSizes(weights, rank),
        inputSizes = getResultSizes(input->ne[0]);
  std::vector<Value> matrices;
  matrices.reserve(group.branches.size());
  for (size_t i = 0; i < group.branches.size(); ++i)
    matrices.push_back(
        addArgument(getQuantizedType(weightSizes, format), weightSizes));
  if (group.glu && matrices.size() == 1)
    matrices = takeHalves(matrices.front(), weightSizes);
  if (group.getIds())
    inputSizes[1] = input->ne[1];
  Value x = roundInput(addArgument(getDenseType(inputSizes), inputSizes, input),
                       inputSizes);

  std::string clauses;
  int64_t most = limit;
  if (group.getIds()) {
    ids = addArgument(getDenseType(leading, "i32"), leading, group.getIds());
    clauses = concat(" ids(", ids.name, " : ", ids.type, ")");
    most *= leading[1];
  }
  if (columns > 1)
    clauses += concat(
        " {bquant.max_columns = ", most,
        ", bquant.schedule = #bquant.schedule<max_columns = ", most, ">}");

  std::string type = getDenseType(getResultSizes(group.result->ne[0]));
  std::string summary =
      describeWeights(weights) + (group.branches.size() > 1 ? " x2" : "");
  Epilogue epilogue(leadingLoops + ", m");
  std::vector<std::string> values;
  for (const Value &matrix : matrices) {
    Value sums = addOp(concat("bquant.matmul ", matrix.name, ", ", x.name,
                              clauses, " : ", matrix.type, ", ", x.type, " ->"),
                       type);
    values.push_back(epilogue.read(sums, leadingLoops + ", m"));
  }
  for (size_t i = 0; i < group.branches.size(); ++i)
    for (const Step &step : group.branches[i].steps) {
      values[i] = applyStep(step, values[i], epilogue);
      summary += concat(", ", ggml_op_name(step.node->op));
    }
  if (group.glu) {
    values = {epilogue.applyGlu(group.glu, values[0], values[1])};
    summary += concat(", ", ggml_op_desc(group.glu));
  }
  summary += concat(", ", columns > 1 ? "up to " : "", limit,
                    group.getIds() ? " token" : " column",
                    columns > 1 ? "s" : "", usesQ8 ? " of q8" : " of bf16");
  // The name shows in profiles.
  return {concat("func.func @", format, "_", listSizes(weightSizes, "x"), "_n",
                 limit, "(", arguments, ") -> ", type, " {\n", body,
                 epilogue.print(values.front(), leading.size() + 1),
                 "  return %y : ", type, "\n}"),
          summary, columns};
}

FunctionText writeFunction(const Group &group) {
  return FunctionWriter(group).write();
}

} // namespace bquant::llama
