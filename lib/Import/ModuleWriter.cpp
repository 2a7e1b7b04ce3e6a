//===- ModuleWriter.cpp - Products of weights, as IR to edit --------------===//

#include "bquant/Import/ModuleWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

/// An MLIR string literal, which holds any bytes as text.
static std::string getLiteral(StringRef text) {
  std::string literal;
  raw_string_ostream os(literal);
  printEscapedString(text, os);
  return '"' + literal + '"';
}

static std::string getDenseType(ArrayRef<int64_t> shape, StringRef element) {
  return formatv("tensor<{0}{1}>",
                 shape.empty() ? "" : formatShape(shape) + "x", element);
}

namespace {

/// An SSA value and its type.
struct Operand {
  std::string value;
  std::string type;
};

/// Builds the text of one product. `options` has no defaults left in it.
class ProductText {
public:
  /// Unless `bindsTensors`, the text is the same for all like weights.
  ProductText(const Weights &weights, const ImportOptions &options,
              bool bindsTensors)
      : weights(weights), options(options), bindsTensors(bindsTensors),
        columns(weights.hasExperts() ? "?x?" : "?"),
        dims(weights.hasExperts() ? R"("T", "S")" : R"("N")") {
    Operand w = addWeights();
    Operand x = addArgument("x", getActivationType(), getDims(R"(, "")"));
    if (weights.hasExperts())
      addClause("ids", addArgument("ids", "tensor<?x?xi32>", getDims("")));
    if (weights.scale.tensor)
      addClause("weight_scale", addScale("weight_scale", weights.scale));
    if (options.quantization != "none")
      x = quantize(x);
    if (options.addsBias && weights.bias)
      addClause("bias", addStored("bias", *weights.bias,
                                  ArrayRef(weights.shape).drop_back()));

    std::string y = formatv("tensor<{0}x{1}x{2}>", columns,
                            weights.shape.end()[-2], options.output);
    signature = formatv("(\n    {0})\n    -> ({1} {{bquant.name = \"y\", {2}})",
                        join(arguments, ",\n    "), y, getDims(R"(, "")"));
    body += formatv("  %y = bquant.matmul {0}, {1}{2}\n"
                    "      : {3}, {4} -> {5}\n"
                    "  return %y : {5}\n",
                    w.value, x.value, clauses, w.type, x.type, y);
  }

  const std::string &getSignature() const { return signature; }
  const std::string &getBody() const { return body; }

private:
  std::string getDims(StringRef more) const {
    return formatv("bquant.dims = [{0}{1}]", dims, more);
  }

  std::string getActivationType() const {
    return formatv("tensor<{0}x{1}x{2}>", columns, weights.shape.back(),
                   options.activations);
  }

  std::string getBinding(const StoredTensor &tensor) const {
    return bindsTensors ? getLiteral(tensor.name) : "";
  }

  Operand addArgument(StringRef name, std::string type,
                      const std::string &attribute) {
    arguments.push_back(formatv("%{0}: {1} {{bquant.name = \"{0}\", {2}}", name,
                                type, attribute));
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

  Operand addWeights() {
    std::string binding = getBinding(*weights.codes);
    if (weights.blockScales)
      binding = formatv("{{codes = {0}, scales = {1}}", binding,
                        getBinding(*weights.blockScales));
    return addArgument(
        "w",
        formatv("!bquant.tensor<{0}, {1}{2}{3}>", formatShape(weights.shape),
                weights.formatDefinition.empty() ? "" : "#", weights.format,
                weights.sharesScales ? ", scales = shared_128_rows" : ""),
        "bquant.tensor = " + binding);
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
      body += formatv("  {0} = arith.extf {1} : {2} to {3}\n", divisor,
                      stored.value, stored.type, type);
    }
    body += formatv("  %{0}_one = arith.constant dense<1.0> : {1}\n"
                    "  %{0}_inverse = arith.divf %{0}_one, {2} : {1}\n",
                    name, type, divisor);
    return {stored.value + "_inverse", type};
  }

  Operand quantize(const Operand &x) {
    std::string clause;
    if (options.quantization == "nvfp4" && weights.inputScale.tensor) {
      Operand scale = addScale("input_scale", weights.inputScale);
      addClause("input_scale", scale);
      clause = formatv(" scale({0} : {1})", scale.value, scale.type);
    }
    std::string type = formatv("!bquant.tensor<{0}x{1}, {2}>", columns,
                               weights.shape.back(), options.quantization);
    body += formatv("  %q = bquant.quantize {0}{1}\n      : {2} to {3}\n",
                    x.value, clause, x.type, type);
    return {"%q", type};
  }

  const Weights &weights;
  const ImportOptions &options;
  bool bindsTensors;
  /// The sizes of x and y but the last, and their names.
  StringRef columns, dims;
  std::vector<std::string> arguments;
  std::string clauses, signature, body;
};

} // namespace

static Error checkOptions(const Weights &weights,
                          const ImportOptions &options) {
  int64_t block = options.quantization == "nvfp4" ? 16 : 32;
  if (options.quantization != "none" && weights.shape.back() % block != 0)
    return createStringError("has rows of " + Twine(weights.shape.back()) +
                             " elements, but " + options.quantization +
                             " activations come in blocks of " + Twine(block));
  if (options.quantization == "nvfp4" && !weights.inputScale.shape.empty())
    return createStringError("has several values in " +
                             quoteName(weights.inputScale.tensor->name) +
                             ", but nvfp4 activations have one tensor scale");
  if (options.addsBias && weights.bias)
    return checkBias(weights);
  return Error::success();
}

ModuleWriter::ModuleWriter(Checkpoint::Container container,
                           ImportOptions options)
    : isGguf(container == Checkpoint::Container::GGUF),
      options(std::move(options)) {}

Error ModuleWriter::add(const Weights &weights) {
  ImportOptions chosen = options;
  if (chosen.activations.empty())
    chosen.activations = isGguf ? "f32" : "bf16";
  if (chosen.output.empty())
    chosen.output = chosen.activations;
  if (chosen.quantization.empty())
    chosen.quantization = isGguf && weights.isQuantized() ? "q8" : "none";
  if (Error error = checkOptions(weights, chosen))
    return error;

  ProductText text(weights, chosen, /*bindsTensors=*/false);
  auto [position, isNew] = positions.try_emplace(
      text.getSignature() + text.getBody(), functions.size());
  if (isNew) {
    // Tensor names stay out of it, so it is a symbol in any language.
    std::string name = weights.format + "_" + formatShape(weights.shape);
    if (unsigned uses = ++nameUses[name]; uses > 1)
      name += "_" + std::to_string(uses);
    functions.push_back({name, weights, chosen});
  }
  functions[position->second].served.push_back(weights.codes->name);
  return Error::success();
}

void ModuleWriter::print(raw_ostream &os) const {
  ListSeparator blankLine("\n");
  StringSet<> defined;
  for (const Function &function : functions) {
    const Weights &weights = function.weights;
    if (!weights.formatDefinition.empty() &&
        defined.insert(weights.format).second)
      os << blankLine << '#' << weights.format << " = "
         << weights.formatDefinition << '\n';
    os << blankLine;
    if (weights.bias && !function.options.addsBias)
      os << "// The layer's bias is left out, as --bias=false asked.\n";
    ProductText text(weights, function.options, /*bindsTensors=*/true);
    os << "func.func @" << function.name << text.getSignature()
       << "\n    attributes {bquant.serves = [";
    ListSeparator comma(",");
    for (StringRef name : function.served)
      os << comma << "\n      " << getLiteral(name);
    os << "]} {\n" << text.getBody() << "}\n";
  }
}

} // namespace bquant
