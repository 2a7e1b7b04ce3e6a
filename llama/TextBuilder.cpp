//===- TextBuilder.cpp - Writes a function as MLIR text -------------------===//

#include "TextBuilder.h"

#include "Log.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace bquant::llama {

/// `describe` of each of `items`, between commas.
static std::string join(const auto &items, const auto &describe) {
  std::string text;
  for (const auto &item : items)
    text +=
        (text.empty() ? "" : ", ") + std::string(std::invoke(describe, item));
  return text;
}

/// "d0, d1" and so on, after any other `prefix`.
static std::string listLoops(size_t first, size_t end,
                             const char *prefix = "d") {
  std::vector<size_t> loops(end - first);
  std::iota(loops.begin(), loops.end(), first);
  return join(loops, [&](size_t loop) { return concat(prefix, loop); });
}

/// Exact, and the same in every locale.
static std::string printFloat(double value) {
  return concat("0x", std::hex,
                std::bit_cast<uint32_t>(static_cast<float>(value)));
}

std::string listSizes(const Sizes &sizes, const char *separator) {
  std::string text;
  for (int64_t size : sizes)
    text += (text.empty() ? "" : separator) +
            (size == kDynamic ? "?" : std::to_string(size));
  return text;
}

std::string Tensor::getType() const {
  return isQuantized
             ? concat("!bquant.tensor<", listSizes(sizes, "x"), ", ", element,
                      ">")
             : concat("tensor<", listSizes(sizes, "x"), "x", element, ">");
}

Scalar Scalar::apply(const char *op) const {
  return body->add(concat(op, " ", name, " : f32"));
}

Scalar Scalar::approximate(const char *op) const {
  return body->add(concat(op, " ", name, " fastmath<afn> : f32"));
}

Scalar Scalar::apply(const char *op, const Scalar &other) const {
  return body->add(concat(op, " ", name, ", ", other.name, " : f32"));
}

Scalar Scalar::apply(const char *op, double other) const {
  return apply(op, body->add("arith.constant " + printFloat(other) + " : f32"));
}

Scalar Body::add(const std::string &op) {
  Scalar value{this, concat("%v", ++count)};
  text += concat("    ", value.name, " = ", op, "\n");
  return value;
}

Scalar Body::selectAt(int loop, const std::string &index, const Scalar &ifEqual,
                      const Scalar &otherwise) {
  Scalar trip = add(concat("linalg.index ", loop, " : index"));
  trip = add(concat("arith.index_cast ", trip.name, " : index to i32"));
  Scalar isEqual =
      add(concat("arith.cmpi eq, ", trip.name, ", ", index, " : i32"));
  return add(concat("arith.select ", isEqual.name, ", ", ifEqual.name, ", ",
                    otherwise.name, " : f32"));
}

static std::string describeStrides(const Sizes &strides) {
  return strides.empty() ? ""
                         : concat("bquant.strides = strided<[",
                                  listSizes(strides, ", "), "]>");
}

Tensor TextBuilder::addArgument(Tensor value, const std::string &size,
                                const Sizes &strides) {
  value.name = concat("%a", ++count);
  std::string attributes = describeStrides(strides);
  if (std::ranges::count(value.sizes, kDynamic))
    attributes +=
        concat(attributes.empty() ? "" : ", ", "bquant.dims = [",
               join(value.sizes,
                    [&](int64_t it) {
                      return concat('"', it == kDynamic ? size : "", '"');
                    }),
               "]");
  if (columns.empty() && size == "N" && value.sizes.front() == kDynamic)
    columns = concat("  %c0 = arith.constant 0 : index\n  %n = tensor.dim ",
                     value.name, ", %c0 : ", value.getType(), "\n");
  arguments += concat(arguments.empty() ? "" : ",", "\n    ", value.describe(),
                      " {", attributes, "}");
  return value;
}

void TextBuilder::addResult(const Tensor &value, const Sizes &strides) {
  resultTypes += concat(results.empty() ? "" : ", ", value.getType(), " {",
                        describeStrides(strides), "}");
  results.push_back(value);
}

Tensor TextBuilder::add(const std::string &op, Tensor value) {
  value.name = concat("%t", ++count);
  body += concat("  ", value.name, " = ", op, " ", value.getType(), "\n");
  return value;
}

Tensor TextBuilder::addConstant(const std::vector<double> &values) {
  return add("arith.constant dense<[" + join(values, printFloat) + "]> :",
             {"", {std::ssize(values)}});
}

std::string TextBuilder::listIndices(const Sizes &sizes) const {
  return join(sizes, [](int64_t size) {
    return size == kDynamic ? "%n" : std::to_string(size);
  });
}

Tensor TextBuilder::reshape(const Tensor &value, const Sizes &sizes) {
  if (value.sizes == sizes)
    return value;
  auto getGroups = [](size_t rank) {
    return concat(" [[0], [", listLoops(1, rank, ""), "]]");
  };
  Tensor flat = value;
  if (value.sizes.size() > 2)
    flat = add(
        concat("tensor.collapse_shape ", value.name,
               getGroups(value.sizes.size()), " : ", value.getType(), " into"),
        value.resized({sizes[0], std::reduce(sizes.begin() + 1, sizes.end(),
                                             int64_t{1}, std::multiplies())}));
  if (sizes.size() == 2)
    return flat;
  return add(concat("tensor.expand_shape ", flat.name, getGroups(sizes.size()),
                    " output_shape [", listIndices(sizes),
                    "] : ", flat.getType(), " into"),
             value.resized(sizes));
}

Tensor TextBuilder::sliceRows(const Tensor &value, int64_t first,
                              int64_t length) {
  Sizes sizes = value.sizes, offsets(sizes.size(), 0);
  sizes.back() = length;
  offsets.back() = first;
  if (sizes == value.sizes)
    return value;
  return add(concat("tensor.extract_slice ", value.name, "[",
                    listIndices(offsets), "] [", listIndices(sizes), "] [",
                    listIndices(Sizes(sizes.size(), 1)),
                    "] : ", value.getType(), " to"),
             value.resized(sizes));
}

Tensor TextBuilder::createEmpty(const Sizes &sizes) {
  return add(concat("tensor.empty(", sizes[0] == kDynamic ? "%n" : "", ") :"),
             {"", sizes});
}

Tensor TextBuilder::addGeneric(const Tensor &init, bool reduces,
                               const std::vector<Input> &inputs,
                               const Formula &formula) {
  size_t rank = init.sizes.size();
  auto getMap = [&](const Input &input) {
    return concat("affine_map<(", listLoops(0, rank + reduces), ") -> (",
                  input.indices.empty()
                      ? listLoops(0, input.tensor.sizes.size())
                      : input.indices,
                  ")>");
  };
  Body scalars;
  std::vector<Scalar> elements;
  std::string parameters;
  for (const Input &input : inputs) {
    elements.push_back({&scalars, concat("%in", elements.size())});
    parameters +=
        concat(elements.back().name, ": ", input.tensor.element, ", ");
  }
  elements.push_back({&scalars, "%out"});
  Scalar result = formula(elements);
  return add(
      concat("linalg.generic {indexing_maps = [", join(inputs, getMap), ", ",
             getMap({init}), "], iterator_types = [",
             join(init.sizes, [](int64_t) { return R"("parallel")"; }),
             reduces ? R"(, "reduction")" : "", "]}\n      ins(",
             join(inputs, [](const Input &it) { return it.tensor.name; }),
             " : ",
             join(inputs, [](const Input &it) { return it.tensor.getType(); }),
             ") outs(", init.describe(), ") {\n  ^bb0(", parameters,
             "%out: f32):\n", scalars.text, "    linalg.yield ", result.name,
             " : f32\n  } ->"),
      init);
}

Tensor TextBuilder::map(const Sizes &sizes, const std::vector<Input> &inputs,
                        const Formula &formula) {
  return addGeneric(createEmpty(sizes), /*reduces=*/false, inputs, formula);
}

Tensor TextBuilder::reduce(const Sizes &sizes, const std::vector<Input> &inputs,
                           const Formula &formula) {
  Tensor empty = createEmpty(sizes);
  return addGeneric(
      add("linalg.fill ins(%zero : f32) outs(" + empty.describe() + ") ->",
          empty),
      /*reduces=*/true, inputs, formula);
}

std::pair<Tensor, Tensor> TextBuilder::findTop(const Tensor &value,
                                               int64_t length) {
  Tensor values = value, ids;
  values.sizes.back() = length;
  values.name = concat("%t", ++count);
  ids = {concat("%t", ++count), values.sizes, "i32"};
  body += concat("  ", values.name, ", ", ids.name, " = bquant.top_k ",
                 value.describe(), " -> ", values.getType(), ", ",
                 ids.getType(), "\n");
  return {values, ids};
}

std::string TextBuilder::print(const std::string &name,
                               bool holdsSuccessor) const {
  return concat("func.func @", name, "(", arguments, ") -> (", resultTypes, ")",
                holdsSuccessor ? " attributes {bquant.holds_successor}" : "",
                " {\n  %zero = arith.constant 0.0 : f32\n", columns, body,
                "  return ", join(results, &Tensor::name), " : ",
                join(results, &Tensor::getType), "\n}");
}

} // namespace bquant::llama
