//===- ItemKernels.cpp - Kernels made of independent items ----------------===//

#include "ItemKernels.h"

#include "RelayoutKernel.h"
#include "bquant/Dialect/BQuant/IR/Ops.h"
#include "bquant/Emit/Quantizer.h"
#include "bquant/Format/Quantization.h"
#include <numeric>

using namespace mlir;

namespace bquant {

int64_t getUsualRun(Value value) {
  return value.getDefiningOp<DequantizeOp>() ? kLongestRun : 1;
}

/// `shape`, counting its last dimension in pieces of `length`.
static Shape getPieces(Shape shape, int64_t length) {
  if (!shape.empty())
    shape.back() = shape.back() / length;
  return shape;
}

static ItemKernel getElementKernel(Value value, const GlobalArray &destination,
                                   const Shapes &shapes, const Storage &storage,
                                   ItemOptions options) {
  const Shape &shape = shapes.get(value);
  bool decodes = value.getDefiningOp<DequantizeOp>() != nullptr;
  int64_t run = 1;
  if (!shape.empty() && !options.insertion)
    run = std::gcd(options.longestRun,
                   shapes.exposeBlocks(shape.back()).getKnownDivisor());
  Shape runs = getPieces(shape, run);
  auto body = [=, &shapes, &storage](KernelBuilder &kernel, Val item,
                                     ItemKernel::Binder bind) {
    Addressing addressing(kernel);
    Vals indices = addressing.unflatten(item, runs);
    if (run > 1)
      indices.back() = indices.back() * run;
    Evaluator evaluator(kernel, shapes, storage, options.mode);
    bind(evaluator);
    Vals values = evaluator.getRun(value, indices, run);
    Evaluator::Place place =
        options.insertion ? evaluator.locateInserted(options.insertion, indices)
                          : Evaluator::Place{indices};
    kernel.getEmitter().when(place.exists, [&] {
      addressing.store(destination, place.indices, values);
    });
  };
  return {decodes ? "dequantize" : "map", getVolume(runs), run, body};
}

namespace {

/// The cells of one block, put together in registers.
class BlockImage {
public:
  explicit BlockImage(const Format &format) {
    for (const Plane &plane : format.planes)
      words.emplace_back(llvm::divideCeilSigned(plane.bits, 32), 0);
  }

  /// `bits` is an i32 that is zero above the field's width.
  void setField(const Term &field, int64_t index, Val bits) {
    int64_t bit = evaluateIndex(field.index, index), shift = bit % 32;
    Val *word = &words[field.source][bit / 32];
    word[0] = word[0] | (bits << shift);
    if (shift + field.width > 32)
      word[1] = word[1] | (bits >> (32 - shift));
  }

  void store(Emitter &e, unsigned plane, Ptr cell, int64_t bytes,
             int64_t alignment) const {
    ArrayRef<Val> all = words[plane];
    for (int64_t at = 0; at < bytes; at += alignment) {
      Val piece = alignment > 4
                      ? e.makeVector(all.slice(at / 4, alignment / 4))
                      : e.convert(all[at / 4] >> (at % 4 * 8),
                                  e.builder.getIntegerType(alignment * 8));
      e.store(piece, cell + at, alignment);
    }
  }

private:
  SmallVector<Vals, 2> words;
};

} // namespace

/// Rounds the f32 `values` of one block.
static BlockImage quantizeBlock(Emitter &e, const Format &format,
                                ArrayRef<Val> values,
                                std::optional<Val> tensorScale) {
  QuantizationRule rule = llvm::cantFail(getQuantizationRule(format));
  BlockImage image(format);
  for (int64_t first = 0; first < format.block; first += format.group) {
    ArrayRef<Val> group = values.slice(first, format.group);
    Quantizer quantizer(e, format, emitLargestMagnitude(e, group), tensorScale);
    image.setField(*rule.scaleField, first / format.group,
                   quantizer.getScale().bits);
    for (int64_t i = 0; i < format.group; ++i)
      image.setField(*rule.codeField, first + i,
                     quantizer.quantize(group[i]).bits);
  }
  return image;
}

static ItemKernel getQuantizeKernel(QuantizeOp op,
                                    const QuantizedArray &destination,
                                    const Shapes &shapes,
                                    const Storage &storage) {
  const Format &format = destination.type.getFormat();
  Shape blocks = getPieces(shapes.get(op), format.block);
  Value input = op.getInput(), scale = op.getScale();
  auto body = [=, &format, &shapes, &storage](KernelBuilder &kernel, Val item,
                                              ItemKernel::Binder bind) {
    Emitter &e = kernel.getEmitter();
    Addressing addressing(kernel);
    Evaluator evaluator(kernel, shapes, storage);
    bind(evaluator);
    Vals indices = addressing.unflatten(item, blocks), values;
    Val block = indices.back();
    int64_t run = std::gcd(kLongestRun, format.block);
    for (int64_t i = 0; i < format.block; i += run) {
      indices.back() = block * format.block + i;
      for (Val value : evaluator.getRun(input, indices, run))
        values.push_back(e.toF32(value));
    }
    std::optional<Val> tensorScale;
    if (scale)
      tensorScale = e.toF32(evaluator.get(scale, {}));
    BlockImage image = quantizeBlock(e, format, values, tensorScale);
    ArrayRef<Val> batch = ArrayRef(indices).drop_back(2);
    for (auto [i, plane] : llvm::enumerate(format.planes))
      image.store(e, i,
                  addressing.getMatrix(destination, i, batch)
                      .locate(indices.end()[-2], block)
                      .first,
                  plane.getBytes(), destination.getCellAlignment(i));
  };
  return {"quantize", getVolume(blocks), format.block, body};
}

ItemKernel getItemKernel(Value value, const GlobalArrays &destination,
                         const Shapes &shapes, const Storage &storage,
                         ItemOptions options) {
  auto type = dyn_cast<QuantizedTensorType>(value.getType());
  if (!type)
    return getElementKernel(value, destination.front(), shapes, storage,
                            options);
  Value source = value;
  Value columns;
  if (!storage.quantized.contains(value)) {
    if (auto quantize = value.getDefiningOp<QuantizeOp>())
      return getQuantizeKernel(quantize, {type, destination}, shapes, storage);
    auto relayout = value.getDefiningOp<RelayoutOp>();
    source = relayout.getSource();
    columns = relayout.getColumns();
  }
  return getRelayoutKernel(source, columns, {type, destination}, shapes,
                           storage);
}

} // namespace bquant
