//===- Supported.cpp - What kernels can compute ---------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Supported.h"

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Launcher.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Format/Verification.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace bquant {

/// Bounds the depth to which a function's dataflow is followed.
static constexpr size_t kMaxOps = 2048;
/// These bound the time that it takes to compile.
static constexpr size_t kMaxNestedOps = 16384, kMaxOperands = 2048;

static bool isNumber(Type type) {
  return type.isF16() || type.isBF16() || type.isF32() || type.isF64() ||
         type.isSignlessInteger(8) || type.isSignlessInteger(16) ||
         type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

static bool isSupportedInside(Type type) {
  if (isa<QuantizedTensorType>(type))
    return true;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    type = tensor.getEncoding() ? type : tensor.getElementType();
  return isNumber(type) || type.isIndex() || type.isSignlessInteger(1);
}

bool needsBox(Type type) {
  return !isa<QuantizedTensorType>(type) && isSupportedInside(type) &&
         (!isa<RankedTensorType>(type) ||
          !isNumber(getElementTypeOrSelf(type)));
}

/// Tensors of such integers have no agreed layout in memory.
static void suggestFormat(InFlightDiagnostic &error, unsigned bits) {
  error.attachNote()
      << "say how the codes are packed with a quantized tensor, and give that "
         "to bquant.dequantize or bquant.matmul; for groups of 128 with an f16 "
         "scale and zero point: "
      << llvm::formatv(
             "!bquant.tensor<?x?, #bquant.format<block = 128, plane codes = "
             "{0} bytes, plane scales = 2 bytes, plane zeros = 2 bytes, "
             "scale(g) = f16(scales, byte 0), offset(g) = 0 - f16(scales, byte "
             "0) * f16(zeros, byte 0), code(i) = u{1}(codes, bit {1} * i)>>",
             16 * bits, bits)
             .str();
}

static LogicalResult checkOperand(Type type, Location loc) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<QuantizedTensorType>(type) ||
      (tensor && !tensor.getEncoding() && isNumber(tensor.getElementType())))
    return success();
  if (needsBox(type))
    return emitError(loc) << "a function with an operand of type " << type
                          << " must first go through bquant-box-operands";
  InFlightDiagnostic error = emitError(loc);
  error << "a kernel takes and returns quantized tensors, or ranked tensors of "
           "f16, bf16, f32, f64, i1, i8, i16, i32 or i64, not "
        << type;
  if (auto code = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
      tensor && code && code.getWidth() > 1 && code.getWidth() < 8)
    suggestFormat(error, code.getWidth());
  return error;
}

static bool isScalarOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto elements = dyn_cast<DenseElementsAttr>(constant.getValue());
    return elements ? elements.isSplat() || isNumber(elements.getElementType())
                    : !isa<ShapedType>(constant.getType());
  }
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return dim.getConstantIndex() &&
           *dim.getConstantIndex() < dim.getSource().getType().getRank() &&
           *dim.getConstantIndex() >= 0;
  return isa<tensor::ExtractOp>(op) ||
         ((dialect == "arith" || dialect == "math") &&
          op->hasTrait<OpTrait::Elementwise>());
}

static LogicalResult checkLinalg(linalg::LinalgOp op) {
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  for (OpResult result : op->getResults()) {
    AffineMap map = op.getIndexingMapMatchingResult(result);
    if (!map.isProjectedPermutation() ||
        map.getNumResults() != parallel.size() ||
        !llvm::all_of(parallel,
                      [&](unsigned dim) { return map.isFunctionOfDim(dim); }))
      return op.emitOpError(
          "must index each result by all parallel loops, and by nothing else");
  }
  return success();
}

static LogicalResult checkLimit(Operation *op, size_t count, StringRef what,
                                size_t limit) {
  if (count <= limit)
    return success();
  // Not `emitOpError`, whose note would print all of the op.
  return emitError(op->getLoc())
         << "'" << op->getName() << "' op has " << count << ' ' << what
         << ", but the limit is " << limit;
}

bool hasContiguousRows(Value tensor) {
  auto function = tensor.getParentRegion()->getParentOfType<func::FuncOp>();
  auto isContiguous = [](Attribute strides) {
    auto given = dyn_cast_if_present<StridedLayoutAttr>(strides);
    return !given || given.getStrides().back() == 1;
  };
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return isContiguous(
        function.getArgAttr(argument.getArgNumber(), kStridesAttrName));
  return llvm::all_of(tensor.getUses(), [&](OpOperand &use) {
    return !isa<func::ReturnOp>(use.getOwner()) ||
           isContiguous(function.getResultAttr(use.getOperandNumber(),
                                               kStridesAttrName));
  });
}

bool canQuantizeInProduct(const Format &format) {
  return llvm::isPowerOf2_64(format.group) && format.group >= 8 &&
         format.group <= 256;
}

/// Quantized tensors are read from memory, so a region can only give one.
static LogicalResult checkQuantizedInDispatch(Operation *op) {
  bool isYielded = llvm::all_of(op->getUsers(), llvm::IsaPred<YieldOp>);
  if (isYielded && isa<MapOp>(op->getParentOp()) &&
      isa<QuantizeOp, RelayoutOp>(op))
    return success();
  auto quantize = dyn_cast<QuantizeOp>(op);
  if (isYielded && quantize &&
      canQuantizeInProduct(quantize.getType().getFormat()))
    return success();
  return op->emitOpError("cannot be computed inside this dispatch");
}

static LogicalResult checkOp(Operation *op) {
  if (failed(checkLimit(op, op->getNumOperands(), "operands", kMaxOperands)))
    return failure();
  for (Type type : op->getResultTypes())
    if (!isSupportedInside(type))
      return op->emitOpError() << "gives " << type << ", which kernels lack";
  if (auto bitcast = dyn_cast<BitcastOp>(op);
      bitcast && isa<func::FuncOp>(op->getParentOp()) &&
      !hasContiguousRows(bitcast.getSource()))
    return op->emitOpError("needs a source whose last stride is 1");

  if (isa<func::CallOp>(op))
    return op->emitOpError("must first go through bquant-inline-calls");

  Operation *parent = op->getParentOp();
  if (isa<linalg::LinalgOp>(parent)) {
    if (isa<linalg::YieldOp, linalg::IndexOp>(op) ||
        (isScalarOp(op) && !isa<ShapedType>(op->getResultTypes().front())))
      return success();
  } else if (isa<tensor::PadOp>(parent)) {
    if (isa<tensor::YieldOp>(op) || isScalarOp(op))
      return success();
  } else if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    if (!pad.getConstantPaddingValue())
      return op->emitOpError("must pad with a constant, or with a value that "
                             "is computed outside its region");
    return success();
  } else if (auto scatter = dyn_cast<tensor::ScatterOp>(op)) {
    if (!llvm::equal(scatter.getScatterDims(), ArrayRef<int64_t>{0}))
      return op->emitOpError("must have scatter_dims([0])");
    return success();
  } else if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    return checkLinalg(structured);
  } else if (isa<MatmulOp, TopKOp, linalg::SoftmaxOp, cf::AssertOp>(op)) {
    if (!isDispatch(parent))
      return success();
  } else if (isDispatch(parent) &&
             llvm::any_of(op->getResultTypes(),
                          llvm::IsaPred<QuantizedTensorType>)) {
    return checkQuantizedInDispatch(op);
  } else if (isScalarOp(op) || isView(op) ||
             isa_and_present<BQuantDialect>(op->getDialect()) ||
             isa<tensor::EmptyOp, tensor::SplatOp, tensor::ConcatOp,
                 tensor::InsertSliceOp, func::ReturnOp>(op)) {
    return success();
  }
  return op->emitOpError("cannot be compiled into a kernel");
}

static LogicalResult checkNested(Operation *root) {
  return failure(root->walk<WalkOrder::PreOrder>(
                         [](Operation *op) { return WalkResult(checkOp(op)); })
                     .wasInterrupted());
}

static LogicalResult checkDispatch(Operation *dispatch) {
  // A product's third region holds kernels.
  for (Region &region : dispatch->getRegions().take_front(2)) {
    if (failed(checkLimit(dispatch, region.front().getOperations().size(),
                          "ops in a region", 2 * kMaxOps)))
      return failure();
    for (Operation &op : region.front())
      if (failed(checkNested(&op)))
        return failure();
  }
  return success();
}

static LogicalResult checkSignature(func::FuncOp function) {
  for (Value argument : function.getArguments())
    if (failed(checkOperand(argument.getType(), argument.getLoc())))
      return failure();
  for (Type type : function.getResultTypes())
    if (failed(checkOperand(type, function.getLoc())))
      return failure();
  return checkLimit(function, function.getNumArguments(), "arguments",
                    kMaxOperands);
}

static LogicalResult checkLength(func::FuncOp function) {
  size_t nested = 0;
  function.getBody().walk([&](Operation *) { ++nested; });
  return success(
      succeeded(checkLimit(function, function.front().getOperations().size(),
                           "ops", kMaxOps)) &&
      succeeded(checkLimit(function, nested, "ops with those in regions",
                           kMaxNestedOps)));
}

/// A canonicalizer moves the constants of a kernel out to its launcher.
static bool servesKernels(Operation *op) {
  return isa<memref::ViewOp, memref::CastOp, gpu::LaunchOp>(op) ||
         (op->hasTrait<OpTrait::ConstantLike>() &&
          !isa<TensorType>(op->getResult(0).getType()));
}

LogicalResult checkSupported(func::FuncOp function) {
  bool launches = isLauncher(function);
  if (!launches && failed(checkSignature(function)))
    return failure();
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("must be a single block to become kernels");
  // Dispatches repeat the ops that several of them need.
  if (!launches && !hasDispatches(function) && failed(checkLength(function)))
    return failure();
  for (Operation &op : function.front()) {
    if (launches && servesKernels(&op))
      continue;
    if (failed(isDispatch(&op) ? checkDispatch(&op) : checkNested(&op)))
      return failure();
  }
  return success();
}

LogicalResult checkDivisible(func::FuncOp function) {
  for (Operation &op : function.front())
    if (isa<MatmulOp, TopKOp, linalg::SoftmaxOp>(op))
      return op.emitOpError("must first go through convert-bquant-to-linalg");
  for (Type result : function.getResultTypes())
    if (auto type = dyn_cast<QuantizedTensorType>(result))
      for (auto [i, plane] : llvm::enumerate(type.getFormat().planes))
        if (llvm::Error error = verifyWritable(plane, type.getLayout(i)))
          return function.emitOpError("returns a tensor, but ")
                 << toString(std::move(error));
  return success();
}

bool hasDispatches(func::FuncOp function) {
  return llvm::any_of(function.getOps(),
                      [](Operation &op) { return isDispatch(&op); });
}

/// Whether `op` takes no kernel, but gives sizes, constants or views.
static bool isFreeStanding(Operation *op) {
  if (auto bitcast = dyn_cast<BitcastOp>(op)) {
    Operation *source = bitcast.getSource().getDefiningOp();
    return !source || isDispatch(source) || isa<ViewOp>(source);
  }
  // `tensor.dim` takes no quantized tensor but through this.
  if (auto dequantize = dyn_cast<DequantizeOp>(op))
    return dequantize->getNumOperands() == 1;
  return isa<arith::ConstantOp, tensor::EmptyOp, SliceOp, ViewOp>(op) ||
         (!isa<tensor::ExtractOp>(op) &&
          llvm::none_of(op->getResultTypes(),
                        llvm::IsaPred<TensorType, QuantizedTensorType>));
}

bool isFormed(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      !llvm::all_of(function.front(), [](Operation &op) {
        return isDispatch(&op) || isFreeStanding(&op);
      }))
    return false;
  DenseSet<Value> returned;
  return isLauncher(function) ||
         llvm::all_of(function.front().back().getOperands(), [&](Value value) {
           return value.getDefiningOp() && isDispatch(value.getDefiningOp()) &&
                  returned.insert(value).second;
         });
}

} // namespace bquant
