//===- FunctionText.cpp - A group of nodes as a bquant function -----------===//
//
// Each node becomes plain linalg on tensors of [columns, rows, length], without
// the rows if there is one. What no result needs costs nothing.
//
//===----------------------------------------------------------------------===//

#include "FunctionText.h"

#include "Formulas.h"
#include "Log.h"
#include "ggml-impl.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace bquant::llama {

/// For one matrix. Beyond, scaling each group of q8 costs more than decoding
/// the weights to bf16.
static constexpr int64_t kMostColumnsOfQ8 = 16;

using Scalars = std::vector<Scalar>;

static std::string getFormatName(ggml_type type) {
  // Their bytes differ from those of the planar formats.
  bool isFp4 = type == GGML_TYPE_MXFP4 || type == GGML_TYPE_NVFP4;
  return concat(isFp4 ? "gguf_" : "", ggml_type_name(type));
}

/// The first `rank` of ggml's sizes, outermost first.
static Sizes getSizes(const ggml_tensor *tensor, int rank) {
  return {std::reverse_iterator(tensor->ne + rank),
          std::reverse_iterator(&tensor->ne[0])};
}

/// Such as "14336x4096".
static std::string describeShape(const ggml_tensor *weights) {
  return listSizes(getSizes(weights, std::max(ggml_n_dims(weights), 2)), "x");
}

/// Empty if it has no gaps. Dimensions of size 1 have no say.
static Sizes getStrides(const ggml_tensor *tensor, const Sizes &sizes) {
  if (ggml_is_contiguous(tensor))
    return {};
  Sizes strides(sizes.size(), 1);
  for (int own = static_cast<int>(sizes.size()), dim = 0; own--;) {
    if (sizes[own] == 1)
      continue;
    while (tensor->ne[dim] == 1)
      ++dim;
    strides[own] =
        static_cast<int64_t>(tensor->nb[dim++] / ggml_type_size(tensor->type));
  }
  return strides;
}

namespace {
class FunctionWriter {
public:
  explicit FunctionWriter(const Group &group);
  FunctionText write(bool holdsSuccessor);

private:
  Sizes getShape(int64_t rows, int64_t length) const {
    return rows == 1 ? Sizes{columns, length} : Sizes{columns, rows, length};
  }
  Sizes getShape(const ggml_tensor *tensor) const {
    return getShape(ggml_nrows(tensor) / group.columns, tensor->ne[0]);
  }
  Tensor getArgument(const ggml_tensor *tensor, const Tensor &type,
                     const std::string &size = "N");
  Tensor get(const ggml_tensor *tensor, const Sizes &sizes);
  Tensor get(const ggml_tensor *tensor) {
    return get(tensor, getShape(tensor));
  }
  Tensor getWindow(const Window &window);
  bool usesQ8(const ggml_tensor *product) const;

  Tensor translate(const ggml_tensor *node);
  /// Some of its rows.
  Tensor multiply(const ggml_tensor *product, int64_t first, int64_t count);
  Tensor combine(const ggml_tensor *node);

  Tensor normalize(const ggml_tensor *node);
  Tensor gate(const ggml_tensor *glu);
  Tensor gather(const ggml_tensor *table, Sizes sizes, const ggml_tensor *ids);
  Tensor pick(const ggml_tensor *node);
  Tensor rotate(const ggml_tensor *rope);
  Tensor writeRows(const ggml_tensor *node);
  /// If `node` adds up the first slots of a tensor: that, and how many.
  std::pair<const ggml_tensor *, int64_t>
  findSummedSlots(const ggml_tensor *node) const;
  std::string summarize() const;

  const Group &group;
  /// The size in types, and the most that the function serves.
  int64_t columns, limit;
  TextBuilder text;
  FunctionText function;
  std::map<std::pair<const ggml_tensor *, Sizes>, Tensor> arguments;
  std::map<const ggml_tensor *, Tensor> values;
};
} // namespace

/// Each range of columns gets one schedule, when a batch first falls into it.
FunctionWriter::FunctionWriter(const Group &group)
    : group(group), columns(group.columns == 1 ? 1 : kDynamic),
      limit(columns == 1 ? 1
                         : std::max<int64_t>(
                               std::bit_ceil<uint64_t>(group.columns), 4)) {
  function.sizes["N"] = group.columns;
}

Tensor FunctionWriter::getArgument(const ggml_tensor *tensor,
                                   const Tensor &type,
                                   const std::string &size) {
  auto [entry, isNew] = arguments.try_emplace({tensor, type.sizes});
  if (isNew) {
    entry->second =
        text.addArgument(type, size, getStrides(tensor, type.sizes));
    function.buffers.push_back(tensor);
  }
  return entry->second;
}

Tensor FunctionWriter::get(const ggml_tensor *tensor, const Sizes &sizes) {
  if (!group.inner.contains(tensor))
    return getArgument(tensor, {"", sizes, ggml_type_name(tensor->type)});
  if (!values.contains(tensor))
    values[tensor] = isIdle(tensor)
                         ? getWindow(*findWindow(tensor, group.columns))
                         : translate(tensor);
  return text.reshape(values[tensor], sizes);
}

Tensor FunctionWriter::getWindow(const Window &window) {
  const auto &[whole, rows, length, first, count] = window;
  const ggml_tensor *source = skipReshapes(whole);
  // Less of these two is less work, and parts of a product can share a kernel.
  if (group.inner.contains(whole) && source->ne[0] == length &&
      count < length) {
    if (isProduct(source))
      return multiply(source, first, count);
    if (source->op == GGML_OP_ARGSORT && first == 0)
      return text.findTop(get(source->src[0]), count).second;
  }
  return text.sliceRows(get(whole, getShape(rows, length)), first, count);
}

bool FunctionWriter::usesQ8(const ggml_tensor *product) const {
  int64_t each =
      product->src[2] ? limit * product->ne[1] / product->src[0]->ne[2] : limit;
  ggml_prec least = ggml_prec_get_src(product, 1);
  return each <= kMostColumnsOfQ8 && least != GGML_PREC_BF16 &&
         least != GGML_PREC_F16;
}

Tensor FunctionWriter::multiply(const ggml_tensor *product, int64_t first,
                                int64_t count) {
  const ggml_tensor *weights = product->src[0], *input = product->src[1],
                    *ids = product->src[2];
  int rank = ids ? 3 : isBatched(product) ? 4 : 2;
  Tensor matrix = getArgument(weights, {"", getSizes(weights, rank),
                                        getFormatName(weights->type),
                                        /*isQuantized=*/true});
  if (Sizes part = matrix.sizes; std::exchange(part.end()[-2], count) != count)
    matrix = text.add(concat("bquant.slice ", matrix.name, " from ", first,
                             " : ", matrix.getType(), " to"),
                      matrix.resized(part));

  Sizes sums = rank == 4 ? Sizes{product->ne[3], product->ne[2], columns, count}
               : ids     ? Sizes{columns, product->ne[1], count}
                         : Sizes{columns, count};
  Tensor x = get(input, rank == 4 ? Sizes{input->ne[3], input->ne[2], columns,
                                          input->ne[0]}
                                  : getShape(input));
  if (isQuantizedProduct(product)) {
    bool isQ8 = usesQ8(product);
    x = text.add(concat(isQ8 ? "bquant.quantize " : "arith.truncf ",
                        x.describe(), " to"),
                 {"", x.sizes, isQ8 ? "q8" : "bf16", isQ8});
  }
  std::string clauses = ids ? " ids(" + get(ids).describe() + ")" : "";
  if (int64_t most = ids ? limit * product->ne[1] : limit; limit > 1)
    clauses += concat(
        " {bquant.max_columns = ", most,
        ", bquant.schedule = #bquant.schedule<max_columns = ", most, ">}");
  return text.add(concat("bquant.matmul ", matrix.name, ", ", x.name, clauses,
                         " : ", matrix.getType(), ", ", x.getType(), " ->"),
                  {"", sums});
}

std::pair<const ggml_tensor *, int64_t>
FunctionWriter::findSummedSlots(const ggml_tensor *node) const {
  bool isSum = node->op == GGML_OP_ADD;
  const ggml_tensor *term = isSum ? node->src[1] : node;
  std::optional<Window> window =
      group.inner.contains(node) && group.inner.contains(term)
          ? findWindow(term, group.columns)
          : std::nullopt;
  if (!window || window->rows != 1 || window->count != window->whole->ne[0] ||
      window->count != node->ne[0])
    return {};
  auto [whole, count] = isSum ? findSummedSlots(node->src[0])
                              : std::pair(window->whole, int64_t{0});
  if (whole != window->whole || window->first != count * window->count)
    return {};
  return {whole, count + 1};
}

Tensor FunctionWriter::combine(const ggml_tensor *node) {
  Sizes sizes = getShape(node);
  // llama.cpp adds a token's slots one by one.
  if (auto [whole, count] = findSummedSlots(node);
      whole && count * ggml_nelements(node) == ggml_nelements(whole))
    return text.reduce(sizes, {{get(whole), "d0, d2, d1"}},
                       [](const Scalars &in) { return in[0] + in[1]; });

  const ggml_tensor *other = node->src[1];
  std::string leading = sizes.size() == 2 ? "d0" : "d0, d1",
              last = concat("d", sizes.size() - 1);
  TextBuilder::Input first{get(node->src[0])}, second;
  Extent extent = *findExtent(node);
  if (extent <= Extent::OneForEachRow)
    second = {get(other), extent == Extent::Whole ? "" : leading + ", 0"};
  else
    second = {get(other, {other->ne[0]}),
              extent == Extent::OneRow ? last : "0"};
  return text.map(sizes, {first, second}, [&](const Scalars &in) {
    return applyBinary(node, in[0], in[1]);
  });
}

Tensor FunctionWriter::normalize(const ggml_tensor *node) {
  Tensor x = get(node->src[0]);
  Sizes rows(x.sizes.begin(), x.sizes.end() - 1);
  auto length = static_cast<double>(node->ne[0]);
  if (node->op == GGML_OP_NORM) {
    Tensor sums = text.reduce(rows, {{x}},
                              [](const Scalars &in) { return in[0] + in[1]; });
    x = text.map(x.sizes, {{x}, {sums}}, [&](const Scalars &in) {
      return in[0] - in[1] * (1 / length);
    });
  }
  Tensor squares = text.reduce(
      rows, {{x}}, [](const Scalars &in) { return in[0] * in[0] + in[1]; });
  return text.map(x.sizes, {{x}, {squares}}, [&](const Scalars &in) {
    return in[0] * (in[1] * (1 / length) + ggml_get_op_params_f32(node, 0))
                       .apply("math.rsqrt");
  });
}

Tensor FunctionWriter::gate(const ggml_tensor *glu) {
  Sizes sizes = getShape(glu);
  std::vector<TextBuilder::Input> halves;
  for (int64_t side : {0, 1}) {
    int64_t half = glu->ne[0],
            first = (side ^ (ggml_get_op_params_i32(glu, 1) != 0)) * half;
    halves.push_back(
        {glu->src[1] ? get(glu->src[side])
                     : text.reshape(getWindow({glu->src[0],
                                               ggml_nrows(glu) / group.columns,
                                               2 * half, first, half}),
                                    sizes)});
  }
  return text.map(sizes, halves, [&](const Scalars &in) {
    return applyGlu(glu, in[0], in[1]);
  });
}

/// `sizes` are the table's.
Tensor FunctionWriter::gather(const ggml_tensor *table, Sizes sizes,
                              const ggml_tensor *ids) {
  Tensor source = get(table, sizes), chosen = get(ids);
  sizes.front() = ids->ne[0];
  sizes.insert(sizes.begin(), columns);
  return text.add(concat("bquant.gather ", source.name, " ids(",
                         chosen.describe(), ") : ", source.getType(), " to"),
                  {"", sizes});
}

Tensor FunctionWriter::pick(const ggml_tensor *node) {
  const ggml_tensor *scores = node->src[0], *ids = node->src[1];
  if (group.inner.contains(scores) && scores->op == GGML_OP_REPEAT)
    return gather(scores->src[0], {scores->ne[1]}, ids);
  Tensor all = get(scores, {columns, scores->ne[1]});
  if (const ggml_tensor *sort = ids->view_src;
      group.inner.contains(ids) && sort && sort->op == GGML_OP_ARGSORT &&
      ids->view_offs == 0 && ids->nb[1] == sort->nb[1] &&
      sort->ne[0] == scores->ne[1] &&
      skipReshapes(sort->src[0]) == skipReshapes(scores))
    return text.findTop(get(sort->src[0]), ids->ne[0]).first;
  Tensor chosen = get(ids);
  return text.reduce(chosen.sizes, {{all, "d0, d2"}, {chosen}},
                     [](const Scalars &in) {
                       return in[0].body->selectAt(2, in[1].name, in[0], in[2]);
                     });
}

Tensor FunctionWriter::rotate(const ggml_tensor *rope) {
  Rotation rotation = *readRotation(rope);
  int64_t heads = rope->ne[1], pairs = std::ssize(rotation.angles);
  Tensor whole = get(rope->src[0], {columns, heads, rope->ne[0]}),
         front = text.sliceRows(whole, 0, 2 * pairs);
  bool halves = rotation.pairsHalves;
  Tensor x = text.reshape(
      front, {columns, heads, halves ? 2 : pairs, halves ? pairs : 2});
  std::string pair = halves ? "d3" : "d2";
  std::vector<TextBuilder::Input> inputs = {
      {x, halves ? "d0, d1, 0, d3" : "d0, d1, d2, 0"},
      {x, halves ? "d0, d1, 1, d3" : "d0, d1, d2, 1"},
      {get(rope->src[1], {columns})},
      {text.addConstant(rotation.angles), pair}};
  if (const ggml_tensor *factors = rope->src[2]) {
    Tensor all = get(factors, {factors->ne[0]});
    inputs.push_back({text.sliceRows(all, 0, pairs), pair});
  }
  Tensor turned = text.map(x.sizes, inputs, [&](const Scalars &in) {
    Body &body = *in[0].body;
    Scalar angle =
        body.add("arith.sitofp " + in[2].name + " : i32 to f32") * in[3];
    if (rope->src[2])
      angle = angle / in[4];
    Scalar cos = angle.approximate("math.cos") * rotation.magnitude,
           sin = angle.approximate("math.sin") * rotation.magnitude;
    Scalars terms = {in[0] * cos, in[1] * sin, in[0] * sin, in[1] * cos};
    Scalar first = terms[0] - terms[1], second = terms[2] + terms[3];
    return body.selectAt(
        halves ? 2 : 3, body.add("arith.constant 0 : i32").name, first, second);
  });
  turned = text.reshape(turned, front.sizes);
  if (front.sizes == whole.sizes)
    return turned;
  Tensor rest = text.sliceRows(whole, 2 * pairs, rope->ne[0] - 2 * pairs);
  return text.add(concat("tensor.concat dim(2) ", turned.name, ", ", rest.name,
                         " : (", turned.getType(), ", ", rest.getType(),
                         ") ->"),
                  whole);
}

/// The cache's length stays open, so one kernel serves any context size.
Tensor FunctionWriter::writeRows(const ggml_tensor *node) {
  std::string size = concat("R", function.sizes.size());
  function.sizes[size] = node->ne[1];
  Tensor rows = get(node->src[0]), places = get(node->src[1], {columns, 1});
  Tensor cache = getArgument(
      node->src[2], {"", {kDynamic, node->ne[0]}, ggml_type_name(node->type)},
      size);
  if (cache.element != rows.element)
    rows = text.add("arith.truncf " + rows.describe() + " to",
                    cache.resized(rows.sizes));
  return text.add(concat("tensor.scatter ", rows.name, " into ", cache.name,
                         "[", places.name, "] scatter_dims([0]) unique : (",
                         rows.getType(), ", ", cache.getType(), ", ",
                         places.getType(), ") ->"),
                  cache);
}

Tensor FunctionWriter::translate(const ggml_tensor *node) {
  Sizes sizes = getShape(node);
  switch (node->op) {
  case GGML_OP_MUL_MAT:
  case GGML_OP_MUL_MAT_ID:
    return multiply(node, 0, node->ne[0]);
  case GGML_OP_ADD:
  case GGML_OP_SUB:
  case GGML_OP_MUL:
  case GGML_OP_DIV:
    return combine(node);
  case GGML_OP_NORM:
  case GGML_OP_RMS_NORM:
    return normalize(node);
  case GGML_OP_GLU:
    return gate(node);
  case GGML_OP_GET_ROWS:
    return pick(node);
  case GGML_OP_ROPE:
    return rotate(node);
  case GGML_OP_ARGSORT:
    return text.findTop(get(node->src[0]), node->ne[0]).second;
  case GGML_OP_REPEAT:
    return text.map({columns, node->ne[1]},
                    {{get(node->src[0], {node->ne[1]}), "d1"}},
                    [](const Scalars &in) { return in[0]; });
  case GGML_OP_SUM_ROWS: {
    Tensor x = get(node->src[0], {columns, ggml_nrows(node) / group.columns,
                                  node->src[0]->ne[0]});
    return text.reduce({columns, x.sizes[1]}, {{x}},
                       [](const Scalars &in) { return in[0] + in[1]; });
  }
  case GGML_OP_SOFT_MAX: {
    Tensor x = get(node->src[0]);
    return text.add(concat("linalg.softmax dimension(", sizes.size() - 1,
                           ") ins(", x.describe(), ") outs(", x.describe(),
                           ") ->"),
                    x);
  }
  case GGML_OP_ADD_ID: {
    Tensor biases =
        gather(node->src[1], getSizes(node->src[1], 2), node->src[2]);
    return text.map(biases.sizes, {{get(node->src[0], biases.sizes)}, {biases}},
                    [](const Scalars &in) { return in[0] + in[1]; });
  }
  default:
    return text.map(sizes, {{get(node->src[0])}},
                    [&](const Scalars &in) { return applyUnary(node, in[0]); });
  }
}

std::string FunctionWriter::summarize() const {
  std::vector<std::pair<std::string, int>> runs;
  for (const ggml_tensor *node : group.nodes) {
    std::string name = isProduct(node)
                           ? concat(ggml_type_name(node->src[0]->type), " ",
                                    describeShape(node->src[0]))
                           : ggml_op_desc(node);
    if (runs.empty() || runs.back().first != name)
      runs.emplace_back(name, 0);
    ++runs.back().second;
  }
  std::string summary;
  for (const auto &[name, count] : runs)
    summary += count == 1 ? name + ", " : concat(name, " x", count, ", ");
  const ggml_tensor *product = group.products.front();
  return concat(summary, limit > 1 ? "up to " : "", limit,
                product->src[2] ? " token" : " column", limit > 1 ? "s" : "",
                !isQuantizedProduct(product) ? ""
                : usesQ8(product)            ? " of q8"
                                             : " of bf16");
}

FunctionText FunctionWriter::write(bool holdsSuccessor) {
  // The compiler works in the order of the results. A norm that is one of them
  // comes last, so that its product need not wait for it.
  std::vector<const ggml_tensor *> results(group.results.rbegin(),
                                           group.results.rend());
  for (const ggml_tensor *result : results) {
    if (result->op == GGML_OP_SET_ROWS || isBatched(result)) {
      text.addResult(isProduct(result) ? translate(result) : writeRows(result),
                     {});
    } else if (ggml_is_contiguous(result)) {
      text.addResult(get(result), {});
    } else {
      Window window = *findWindow(result, group.columns);
      text.addResult(get(result, {columns, window.rows, window.count}),
                     {window.rows * window.length, window.length, 1});
    }
  }
  function.buffers.insert(function.buffers.end(), results.begin(),
                          results.end());
  // The name shows in profiles.
  const ggml_tensor *weights = group.products.front()->src[0];
  function.module = text.print(concat(getFormatName(weights->type), "_",
                                      describeShape(weights), "_n", limit),
                               holdsSuccessor);
  function.holdsSuccessor = holdsSuccessor;
  function.summary = summarize();
  return function;
}

FunctionText writeFunction(const Group &group, bool holdsSuccessor) {
  return FunctionWriter(group).write(holdsSuccessor);
}

} // namespace bquant::llama
