//===- Weights.cpp - The weights that a checkpoint's tensors form ---------===//

#include "bquant/Import/Weights.h"

#include "Layer.h"
#include "Orientation.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace bquant {

using Shape = SmallVector<int64_t, 4>;

static bool isFloat(StringRef type) {
  return type == "f32" || type == "f16" || type == "bf16";
}

/// GGUF's types of single numbers that no format describes.
static bool isPlainNumber(StringRef type) {
  return is_contained({"i8", "i16", "i32", "i64", "f64"}, type);
}

static bool isE8m0(StringRef type) { return type == "u8" || type == "f8_e8m0"; }

/// Whether `tensor` has one value for each index of the first `count`
/// dimensions of `weights`. Sizes of one may follow, but none is skipped:
/// [1, n] lies along K, and [n, 1] along M.
static bool followsDimensions(const StoredTensor &tensor,
                              const Weights &weights, size_t count) {
  auto trim = [](ArrayRef<int64_t> shape) {
    while (!shape.empty() && shape.back() == 1)
      shape.consume_back();
    return shape;
  };
  return trim(tensor.shape) == trim(ArrayRef(weights.shape).take_front(count));
}

static Error misfit(const StoredTensor &companion, const Twine &expected) {
  return createStringError("has companion " + quoteName(companion.name) +
                           " of type " + makePrintable(companion.type) +
                           " and shape " + formatShape(companion.shape) +
                           ", but needs " + expected);
}

namespace {

/// Works out the format of one layer from its companions.
class WeightsMatcher {
public:
  WeightsMatcher(const Checkpoint &checkpoint, const ModelConfig &config,
                 const StoredTensor &codes)
      : isGguf(checkpoint.getContainer() == Checkpoint::Container::GGUF),
        checkpoint(checkpoint), config(config), codes(codes),
        layer(checkpoint, codes) {
    weights.codes = &codes;
    weights.shape.assign(codes.shape.begin(), codes.shape.end());
  }

  Expected<Weights> match() {
    if (Error error = config.checkTransforms(codes))
      return error;
    if (Error error = checkKnownLayout(config, checkpoint, codes))
      return error;
    if (Error error = isGguf ? matchGguf() : matchSafetensors())
      return error;
    weights.bias = layer.take({"bias"});
    if (const StoredTensor *unknown = layer.findUnknownCompanion())
      return createStringError("has an unknown companion, " +
                               quoteName(unknown->name));
    if (Error error = checkDepthIsLast(config, checkpoint, weights))
      return error;
    return std::move(weights);
  }

private:
  Error unsupportedType() const {
    return createStringError("has the unsupported type " +
                             makePrintable(codes.type));
  }

  Error lacks(StringRef suffix) const {
    return createStringError("lacks its scale tensor " +
                             quoteName(layer.getName(suffix)));
  }

  Error checkRank() const {
    if (weights.shape.size() <= 3)
      return Error::success();
    return createStringError("has rank " + Twine(weights.shape.size()) +
                             ", but matrices have 2 and stacks of experts 3");
  }

  /// The shape of one scale for each `rows` by `columns` elements.
  Shape getScaleShape(int64_t rows, int64_t columns) const {
    Shape shape(weights.shape.begin(), weights.shape.end());
    shape.back() /= columns;
    shape[shape.size() - 2] = divideCeilSigned(shape[shape.size() - 2], rows);
    return shape;
  }

  bool hasBlockShape(const StoredTensor &scales, int64_t rows,
                     int64_t columns) const {
    Shape shape = getScaleShape(rows, columns), padded = shape;
    // ModelOpt gives a block's two sizes dimensions of their own.
    padded.insert(padded.end() - 1, 1);
    padded.push_back(1);
    return weights.shape.back() % columns == 0 &&
           (scales.shape == shape || scales.shape == padded);
  }

  /// `tensor` may be null, or have one float per tensor, expert or row.
  Error setScale(StoredScale &scale, const StoredTensor *tensor,
                 bool divides = false) const {
    if (!tensor)
      return Error::success();
    for (size_t rank = 0; rank < weights.shape.size(); ++rank) {
      ArrayRef<int64_t> shape = ArrayRef(weights.shape).take_front(rank);
      if (isFloat(tensor->type) && followsDimensions(*tensor, weights, rank)) {
        scale = {tensor, {shape.begin(), shape.end()}, divides};
        return Error::success();
      }
    }
    return misfit(*tensor, "one float for the tensor, each expert or each row");
  }

  /// A bare list as long as both a row and a column could scale either. The
  /// schemes that we know mean the rows.
  Error checkScaleAxis() const {
    const StoredScale &scale = weights.scale;
    size_t rank = weights.shape.size() - 1;
    if (isGguf || config.namesScheme() || scale.shape.size() != rank ||
        scale.tensor->shape.size() != rank ||
        weights.shape[rank - 1] != weights.shape[rank])
      return Error::success();
    return createStringError(
        "is square, so " + quoteName(scale.tensor->name) +
        " may scale its rows or its columns, and no config names the scheme");
  }

  Error matchInputScale() {
    if (const StoredTensor *global = layer.take({"input_global_scale"}))
      return setScale(weights.inputScale, global, /*divides=*/true);
    return setScale(weights.inputScale,
                    layer.take({"input_scale", "activation_scale"}));
  }

  Error matchGguf() {
    StringRef type = codes.type;
    if (codes.data.empty() || type == "q8_K" || isPlainNumber(type))
      return unsupportedType();
    weights.format = type;
    // ggml drops leading sizes of one.
    if (weights.shape.size() == 1)
      weights.shape.insert(weights.shape.begin(), 1);
    if (Error error = checkRank())
      return error;
    if (Error error = setScale(weights.scale, layer.take({"scale"})))
      return error;
    return matchInputScale();
  }

  Error matchSafetensors() {
    bool isFp4 = codes.type == "u8" || codes.type == "f4_e2m1";
    if (isFp4)
      unpackFp4Shape();
    if (Error error = checkRank())
      return error;
    if (isFloat(codes.type)) {
      weights.format = codes.type;
      return Error::success();
    }
    if (Error error = config.checkScheme(codes))
      return error;
    if (!isFp4 && codes.type != "f8_e4m3")
      return unsupportedType();
    if (Error error = isFp4 ? matchFp4() : matchFp8())
      return error;
    if (Error error = checkScaleAxis())
      return error;
    return matchInputScale();
  }

  bool isNamedBlocks() const { return codes.name.ends_with("blocks"); }

  void unpackFp4Shape() {
    if (codes.type == "u8")
      weights.shape.back() *= 2;
    // gpt-oss gives each block a dimension of its own.
    if (isNamedBlocks() && weights.shape.size() > 2) {
      int64_t block = weights.shape.pop_back_val();
      weights.shape.back() *= block;
    }
  }

  Error matchFp4() {
    StringRef suffix = isNamedBlocks() ? "scales" : "weight_scale";
    const StoredTensor *scales = weights.blockScales = layer.take({suffix});
    if (!scales)
      return lacks(suffix);
    if (isE8m0(scales->type) && hasBlockShape(*scales, 1, 32)) {
      weights.format = "mxfp4";
      return Error::success();
    }
    if (scales->type != "f8_e4m3" || !hasBlockShape(*scales, 1, 16))
      return misfit(*scales, "an e4m3 scale for each 16 of its " +
                                 formatShape(weights.shape) +
                                 " elements, or an e8m0 scale for each 32");
    weights.format = "nvfp4";
    // Without its tensor scale NVFP4 would be off by a large factor.
    bool divides = codes.name.ends_with("weight_packed");
    suffix = divides ? "weight_global_scale" : "weight_scale_2";
    const StoredTensor *scale = layer.take({suffix});
    return scale ? setScale(weights.scale, scale, divides) : lacks(suffix);
  }

  Error matchFp8() {
    // In spite of its name, the inverse scale multiplies as the others do.
    const StoredTensor *scales =
        layer.take({"weight_scale", "weight_scale_inv", "scale_inv", "scale"});
    if (!scales)
      return lacks("weight_scale");
    weights.format = "fp8";
    if (!errorToBool(setScale(weights.scale, scales)))
      return Error::success();

    weights.blockScales = scales;
    if (isE8m0(scales->type) && hasBlockShape(*scales, 1, 32)) {
      weights.format = "mxfp8";
      return Error::success();
    }
    if (!(isFloat(scales->type) || isE8m0(scales->type)) ||
        !hasBlockShape(*scales, 128, 128))
      return misfit(*scales, "a scale for the tensor, each row or each whole "
                             "128x128 block, or an e8m0 scale for each 32");
    if (Error error = config.checkScaleBlock(128, 128))
      return error;
    weights.format = "fp8_block";
    weights.sharesScales = true;
    if (scales->type != "f32")
      defineFp8Block(isE8m0(scales->type) ? "e8m0" : StringRef(scales->type));
    return Error::success();
  }

  /// The built-in format has f32 scales.
  void defineFp8Block(StringRef scaleType) {
    weights.format += "_" + scaleType.str();
    weights.formatDefinition =
        formatv("#bquant.format<name = \"{0}\", block = 128,\n"
                "  plane codes = 128 bytes, plane scales = {1} bytes,\n"
                "  scale(g) = {2}(scales, byte 0),\n"
                "  code(i) = e4m3(codes, byte i)>",
                weights.format, scaleType == "e8m0" ? 1 : 2, scaleType);
  }

  bool isGguf;
  const Checkpoint &checkpoint;
  const ModelConfig &config;
  const StoredTensor &codes;
  Layer layer;
  Weights weights;
};

} // namespace

bool Weights::isQuantized() const { return !isFloat(format); }

Error checkBias(const Weights &weights) {
  if (isFloat(weights.bias->type) &&
      followsDimensions(*weights.bias, weights, weights.shape.size() - 1))
    return Error::success();
  return misfit(*weights.bias, "one float for each row");
}

std::string formatShape(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "scalar";
  return formatv("{0:$[x]}", make_range(shape.begin(), shape.end()));
}

/// Whether a tensor of rank 1 is a matrix of one row: only those are quantized.
static bool isQuantizedRow(const Checkpoint &checkpoint,
                           const StoredTensor &tensor) {
  return checkpoint.getContainer() == Checkpoint::Container::GGUF &&
         tensor.shape.size() == 1 && !isFloat(tensor.type) &&
         !isPlainNumber(tensor.type);
}

TensorRole classifyTensor(const Checkpoint &checkpoint,
                          const ModelConfig &config,
                          const StoredTensor &tensor) {
  using enum TensorRole::Kind;
  if (const StoredTensor *owner = Layer::findOwner(checkpoint, tensor))
    return {.kind = Companion,
            .owner = owner,
            .reason = "is a companion of " + quoteName(owner->name)};
  if (is_contained(tensor.shape, 0))
    return {.kind = Other, .reason = "is empty"};
  if (tensor.shape.size() < 2 && !isQuantizedRow(checkpoint, tensor))
    return {.kind = Other, .reason = "is not a matrix"};
  if (Layer::isNamedAsCompanion(tensor))
    return {.kind = Unsupported,
            .reason = "is named as a companion, but its weights are missing"};
  Expected<Weights> weights =
      WeightsMatcher(checkpoint, config, tensor).match();
  if (!weights)
    return {.kind = Unsupported, .reason = toString(weights.takeError())};
  return {.kind = Codes, .weights = std::move(*weights)};
}

} // namespace bquant
