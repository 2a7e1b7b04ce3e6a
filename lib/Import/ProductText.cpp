//===- ProductText.cpp - The functions for some weights, as text ----------===//

#include "ProductText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

std::string getLiteral(StringRef text) {
  std::string literal;
  raw_string_ostream os(literal);
  printEscapedString(text, os);
  return '"' + literal + '"';
}

static std::string getDenseType(ArrayRef<int64_t> shape, StringRef element) {
  return formatv("tensor<{0}{1}>",
                 shape.empty() ? "" : formatShape(shape) + "x", element);
}

static std::string bindPlanes(const Weights &weights) {
  if (weights.planes.size() == 1)
    return getLiteral(weights.codes->name);
  Names entries;
  for (const auto &[plane, tensor] : weights.planes)
    entries.push_back(plane + " = " + getLiteral(tensor->name));
  return "{" + join(entries, ", ") + "}";
}

namespace {

/// An SSA value and its type.
struct Operand {
  std::string value;
  std::string type;
};

class ProductText {
public:
  ProductText(const Weights &weights, StringRef type,
              const ImportOptions &options, bool bindsTensors)
      : weights(weights), options(options), bindsTensors(bindsTensors),
        columns(weights.hasExperts() ? "?x?" : "?"),
        dims(weights.hasExperts() ? R"("T", "S")" : R"("N")"),
        xElement(options.activations) {
    Operand w = addArgument("w", type.str(),
                            weights.planes.empty() || !bindsTensors
                                ? ""
                                : "bquant.tensor = " + bindPlanes(weights));
    Operand x =
        addArgument("x", getActivationType(xElement), getDims(R"(, "")"));
    if (weights.hasExperts())
      addClause("ids", addArgument("ids", "tensor<?x?xi32>", getDims("")));
    if (weights.scale.tensor)
      addClause("weight_scale", addScale("weight_scale", weights.scale));
    if (weights.smoothing)
      x = smooth(x);
    if (weights.planes.empty())
      x = reorder(x);
    if (options.quantization != "none")
      x = quantize(x);
    if (options.addsBias && weights.bias)
      addClause("bias", addStored("bias", *weights.bias,
                                  ArrayRef(weights.shape).drop_back()));

    std::string y = formatv("tensor<{0}x{1}x{2}>", columns,
                            weights.shape.end()[-2], options.output);
    text.signature =
        formatv("(\n    {0})\n    -> ({1} {{bquant.name = \"y\", {2}})",
                join(arguments, ",\n    "), y, getDims(R"(, "")"));
    text.body += formatv("  %y = bquant.matmul {0}, {1}{2}\n"
                         "      : {3}, {4} -> {5}\n"
                         "  return %y : {5}\n",
                         w.value, x.value, clauses, w.type, x.type, y);
  }

  FunctionText text;

private:
  std::string getDims(StringRef more) const {
    return formatv("bquant.dims = [{0}{1}]", dims, more);
  }

  std::string getActivationType(StringRef element) const {
    return formatv("tensor<{0}x{1}x{2}>", columns, weights.shape.back(),
                   element);
  }

  StringRef getLoops() const {
    return weights.hasExperts() ? "t, s, k" : "n, k";
  }
  std::string getIterators(StringRef kind) const {
    return join(Names(2 + weights.hasExperts(), getLiteral(kind)), ", ");
  }

  std::string getBinding(const StoredTensor &tensor) const {
    return bindsTensors ? getLiteral(tensor.name) : "";
  }

  Operand addArgument(StringRef name, std::string type,
                      const std::string &attribute) {
    arguments.push_back(formatv("%{0}: {1} {{bquant.name = \"{0}\"{2}{3}}",
                                name, type, attribute.empty() ? "" : ", ",
                                attribute));
    return {"%" + name.str(), std::move(type)};
  }

  Operand addStored(StringRef name, const StoredTensor &tensor,
                    ArrayRef<int64_t> shape) {
    return addArgument(name, getDenseType(shape, tensor.type),
                       "bquant.tensor = " + getBinding(tensor));
  }

  void addClause(StringRef keyword, const Operand &operand) {
    clauses +=
        formatv("\n      {0}({1} : {2})", keyword, operand.value, operand.type);
  }

  /// A `linalg.generic` over the shape of `x`, whose result has `element`s.
  Operand addMap(StringRef name, const Operand &x, const Operand &list,
                 StringRef element, StringRef listElement,
                 const std::string &lines) {
    Operand result{"%" + name.str(), getActivationType(element)};
    std::string sizes;
    for (int dim : seq(1 + weights.hasExperts())) {
      text.body += formatv("  %{0}_c{1} = arith.constant {1} : index\n"
                           "  %{0}_size{1} = tensor.dim {2}, %{0}_c{1} : {3}\n",
                           name, dim, x.value, x.type);
      sizes += formatv("{0}%{1}_size{2}", dim ? ", " : "", name, dim);
    }
    text.body += formatv(
        "  %{0}_empty = tensor.empty({1}) : {2}\n"
        "  %{0} = linalg.generic {{iterator_types = [{3}], indexing_maps = [\n"
        "      affine_map<({4}) -> ({4})>, affine_map<({4}) -> (k)>, "
        "affine_map<({4}) -> ({4})>]}\n"
        "      ins({5}, {6} : {7}, {8}) outs(%{0}_empty : {2}) {{\n"
        "    ^bb0(%value: {9}, %listed: {10}, %unused: {11}):\n{12}"
        "  } -> {2}\n",
        name, sizes, result.type, getIterators("parallel"), getLoops(), x.value,
        list.value, x.type, list.type, xElement, listElement, element, lines);
    xElement = element;
    return result;
  }

  /// The line that gives `value` as the `to` called `name`.
  static std::string convert(StringRef name, StringRef value, StringRef from,
                             StringRef to) {
    StringRef op = from == to ? "bitcast" : to == "f32" ? "extf" : "truncf";
    return formatv("      {0} = arith.{1} {2} : {3} to {4}\n", name, op, value,
                   from, to);
  }

  /// The product is rounded to the type of x, as models do, unless it is
  /// quantized next.
  Operand smooth(const Operand &x) {
    const StoredTensor &factors = *weights.smoothing;
    StringRef element = options.quantization == "none" ? xElement : "f32";
    return addMap(
        "smoothed", x, addStored("pre_quant_scale", factors, factors.shape),
        element, factors.type,
        convert("%wide", "%value", xElement, "f32") +
            convert("%factor", "%listed", factors.type, "f32") +
            "      %product = arith.mulf %wide, %factor : f32\n" +
            convert("%narrow", "%product", "f32", element) +
            formatv("      linalg.yield %narrow : {0}\n", element).str());
  }

  Operand reorder(const Operand &x) {
    Operand order =
        addArgument("order", getDenseType(weights.shape.back(), "i32"), "");
    return addMap("reordered", x, order, xElement, "i32",
                  formatv("      %n = linalg.index 0 : index\n"
                          "      %k = arith.index_cast %listed : i32 to index\n"
                          "      %moved = tensor.extract {0}[%n, %k] : {1}\n"
                          "      linalg.yield %moved : {2}\n",
                          x.value, x.type, xElement));
  }

  /// The scale at which the largest block of `x` takes the largest e4m3.
  Operand measureScale(const Operand &x) {
    text.body +=
        formatv("  // The tensor scale is the largest magnitude over 6 * 448, "
                "kept normal and finite.\n"
                "  %least = arith.constant dense<1.0e-34> : tensor<f32>\n"
                "  %largest = linalg.generic {{iterator_types = [{0}], "
                "indexing_maps = [\n"
                "      affine_map<({1}) -> ({1})>, affine_map<({1}) -> ()>]}\n"
                "      ins({2} : {3}) outs(%least : tensor<f32>) {{\n"
                "    ^bb0(%value: {4}, %most: f32):\n{5}"
                "      %size = math.absf %wide : f32\n"
                "      %infinity = arith.constant 0x7F800000 : f32\n"
                "      %is_finite = arith.cmpf olt, %size, %infinity : f32\n"
                "      %zero = arith.constant 0.0 : f32\n"
                "      %term = arith.select %is_finite, %size, %zero : f32\n"
                "      %next = arith.maximumf %most, %term : f32\n"
                "      linalg.yield %next : f32\n"
                "  } -> tensor<f32>\n"
                "  %range = arith.constant dense<2688.0> : tensor<f32>\n"
                "  %input_scale = arith.divf %largest, %range : tensor<f32>\n",
                getIterators("reduction"), getLoops(), x.value, x.type,
                xElement, convert("%wide", "%value", xElement, "f32"));
    return {"%input_scale", "tensor<f32>"};
  }

  /// Gives the factor that `scale` stands for.
  Operand addScale(StringRef name, const StoredScale &scale) {
    Operand stored = addStored(name, *scale.tensor, scale.shape);
    if (!scale.divides)
      return stored;
    std::string type = getDenseType(scale.shape, "f32");
    std::string divisor = stored.value;
    if (stored.type != type) {
      divisor += "_f32";
      text.body += formatv("  {0} = arith.extf {1} : {2} to {3}\n", divisor,
                           stored.value, stored.type, type);
    }
    text.body += formatv("  %{0}_one = arith.constant dense<1.0> : {1}\n"
                         "  %{0}_inverse = arith.divf %{0}_one, {2} : {1}\n",
                         name, type, divisor);
    return {stored.value + "_inverse", type};
  }

  Operand quantize(const Operand &x) {
    std::string clause;
    if (options.quantization == "nvfp4") {
      Operand scale = weights.inputScale.tensor
                          ? addScale("input_scale", weights.inputScale)
                          : measureScale(x);
      addClause("input_scale", scale);
      clause = formatv(" scale({0} : {1})", scale.value, scale.type);
    }
    std::string type = formatv("!bquant.tensor<{0}x{1}, {2}>", columns,
                               weights.shape.back(), options.quantization);
    text.body += formatv("  %q = bquant.quantize {0}{1}\n      : {2} to {3}\n",
                         x.value, clause, x.type, type);
    return {"%q", type};
  }

  const Weights &weights;
  const ImportOptions &options;
  bool bindsTensors;
  /// The sizes of x and y but the last, and their names.
  StringRef columns, dims;
  /// What x is made of by now.
  StringRef xElement;
  std::vector<std::string> arguments;
  std::string clauses;
};

} // namespace

FunctionText writeProduct(const Weights &weights, StringRef type,
                          const ImportOptions &options, bool bindsTensors) {
  return ProductText(weights, type, options, bindsTensors).text;
}

/// It counts instead of sorting, which takes milliseconds, once.
FunctionText writeSorter(const Weights &weights, StringRef type,
                         StringRef sortedType, bool bindsTensors) {
  constexpr const char *kSignature = R"((
    %w: {0} {{bquant.name = "w"{1}},
    %groups: {2} {{bquant.name = "groups"{3}})
    -> ({4} {{bquant.name = "sorted"}, {2} {{bquant.name = "order"}))";
  constexpr const char *kBody = R"(  %zeros = arith.constant dense<0> : {0}
  // A column's place is the number of columns that come before it.
  %places = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(k, j) -> (k)>, affine_map<(k, j) -> (j)>, affine_map<(k, j) -> (k)>]}
      ins(%groups, %groups : {0}, {0}) outs(%zeros : {0}) {{
    ^bb0(%own: i32, %other: i32, %count: i32):
      %k = linalg.index 0 : index
      %j = linalg.index 1 : index
      %is_left = arith.cmpi ult, %j, %k : index
      %tie = arith.extui %is_left : i1 to i32
      %bound = arith.addi %own, %tie : i32
      %is_before = arith.cmpi slt, %other, %bound : i32
      %term = arith.extui %is_before : i1 to i32
      %next = arith.addi %count, %term : i32
      linalg.yield %next : i32
  } -> {0}
  %order = linalg.generic {{iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(p, k) -> (k)>, affine_map<(p, k) -> (p)>]}
      ins(%places : {0}) outs(%zeros : {0}) {{
    ^bb0(%place: i32, %found: i32):
      %p = linalg.index 0 : index
      %k = linalg.index 1 : index
      %wanted = arith.index_cast %p : index to i32
      %column = arith.index_cast %k : index to i32
      %is_here = arith.cmpi eq, %place, %wanted : i32
      %none = arith.constant 0 : i32
      %term = arith.select %is_here, %column, %none : i32
      %next = arith.addi %found, %term : i32
      linalg.yield %next : i32
  } -> {0}
  %sorted = bquant.relayout %w columns(%order : {0})
      : {1} to {2}
  return %sorted, %order : {2}, {0}
)";
  std::string list = getDenseType(weights.shape.back(), "i32");
  auto bind = [&](const std::string &tensors) {
    return bindsTensors ? ", bquant.tensor = " + tensors : "";
  };
  return {formatv(kSignature, type, bind(bindPlanes(weights)), list,
                  bind(getLiteral(weights.sortableIndex->name)), sortedType),
          formatv(kBody, list, type, sortedType)};
}

} // namespace bquant
