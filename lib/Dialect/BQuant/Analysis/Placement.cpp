//===- Placement.cpp - Where dispatches read and write --------------------===//

#include "bquant/Dialect/BQuant/Analysis/Placement.h"

#include "bquant/Dialect/BQuant/Analysis/Dataflow.h"
#include "bquant/Dialect/BQuant/Analysis/Signature.h"
#include "bquant/Dialect/BQuant/Analysis/Supported.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"

using namespace mlir;

namespace bquant {

/// Null unless `output` is an insertion.
static Value getInsertionDestination(Value output) {
  return isInsertion(output.getDefiningOp())
             ? output.getDefiningOp()->getOperand(1)
             : Value();
}

LogicalResult Placement::decide(func::FuncOp op) {
  FailureOr<Signature> signature =
      getSignature(op, shapes, /*widensResults=*/false);
  if (failed(signature))
    return failure();
  for (ProductOp product : op.getOps<ProductOp>())
    for (Value weights : product.getWeights())
      if (failed(signature->addProduct(weights, product.getSums().front(),
                                       shapes)))
        return failure();
  function = {op.getName().str(), shapes.getNames(), shapes.getRequirements(),
              signature->buffers};

  for (auto [value, arrays] :
       llvm::zip(op.getArguments(), signature->arguments))
    storage.add(value, arrays, shapes, /*isComputed=*/false);
  DenseMap<Value, GlobalArrays> results;
  for (auto [value, arrays] :
       llvm::zip(op.front().back().getOperands(), signature->results))
    results[value] = arrays;
  auto place = [&](Value value) {
    GlobalArrays &arrays = results[value];
    if (arrays.empty())
      for (GlobalArray &array : arrays = getPackedArrays(value, shapes))
        array.memory = reserve(function.workspaceBytes, array.getBytes());
    return arrays;
  };

  // From the last, since a chain of updates all lies where its end does.
  for (Operation &inner : llvm::reverse(op.front()))
    if (isDispatch(&inner))
      for (auto [value, output] :
           llvm::zip(inner.getResults(), getOutputs(&inner))) {
        Value destination = getInsertionDestination(output);
        if (!destination || !destination.hasOneUse() || !output.hasOneUse() ||
            !destination.getDefiningOp() ||
            !isDispatch(destination.getDefiningOp()))
          continue;
        updates.insert(output);
        GlobalArrays arrays = place(value);
        results[destination] = arrays;
      }

  for (Operation &inner : op.front()) {
    if (isa<SliceOp, BitcastOp>(inner))
      storage.addView(&inner, shapes);
    if (isa<ViewOp>(inner) || (isDispatch(&inner) && !inner.getNumResults()))
      return inner.emitOpError("has buffers, but is not in a launcher");
    if (!isDispatch(&inner))
      continue;
    for (Value value : inner.getResults()) {
      GlobalArrays arrays = place(value);
      storage.add(value, arrays, shapes, /*isComputed=*/true);
      destinations[&inner].append(arrays);
    }
  }
  return success();
}

LogicalResult Placement::locate(Value tensor, mlir::ValueRange &buffers,
                                GlobalArrays &arrays) const {
  for (GlobalArray &array : getPackedArrays(tensor, shapes)) {
    std::optional<MemoryRef> memory =
        buffers.empty() ? std::nullopt
                        : launcher->readArgument(buffers.front());
    if (!memory)
      return failure();
    buffers = buffers.drop_front();
    array.memory = *memory;
    if (memory->kind == MemoryRef::Kind::Buffer) {
      const Buffer &buffer = function.buffers[memory->value.getValue()];
      auto isWhole = [&](const Size &stride) {
        return stride.getKnownDivisor() % array.getElementBytes() == 0;
      };
      if (buffer.strides.size() != array.strides.size() ||
          !llvm::all_of(buffer.strides, isWhole))
        return failure();
      llvm::copy(buffer.strides, array.strides.begin());
    }
    arrays.push_back(array);
  }
  return success();
}

LogicalResult Placement::readBack(func::FuncOp op) {
  function = launcher->function;
  auto isArgument = [&](const GlobalArray &array) {
    return array.memory.kind == MemoryRef::Kind::Buffer &&
           !function.buffers[array.memory.value.getValue()].isResult;
  };
  for (Operation &inner : op.front()) {
    if (isa<SliceOp, BitcastOp>(inner)) {
      storage.addView(&inner, shapes);
    } else if (auto view = dyn_cast<ViewOp>(inner)) {
      mlir::ValueRange buffers = view.getBuffers();
      GlobalArrays arrays;
      if (failed(locate(view, buffers, arrays)))
        return refuseInLauncher(view);
      storage.add(view, arrays, shapes, !llvm::all_of(arrays, isArgument));
    } else if (isDispatch(&inner)) {
      auto product = dyn_cast<ProductOp>(inner);
      mlir::ValueRange buffers =
          product ? product.getBuffers() : inner.getOperands();
      for (Value output : getOutputs(&inner)) {
        if (failed(locate(output, buffers, destinations[&inner])))
          return refuseInLauncher(&inner);
        auto given = storage.dense.find(getInsertionDestination(output));
        if (given != storage.dense.end() &&
            given->second.memory.isSameAs(destinations[&inner].back().memory))
          updates.insert(output);
      }
    }
  }
  return success();
}

LogicalResult Placement::readEpilogues(func::FuncOp op) {
  for (ProductOp product : op.getOps<ProductOp>()) {
    FailureOr<Epilogue> epilogue = Epilogue::get(product, shapes);
    if (failed(epilogue))
      return failure();
    for (Value output : product.getOutputs())
      if (epilogue->reaches.lookup(getWritten(output)) == Reach::Loose)
        return output.getDefiningOp()->emitOpError(
            "is yielded by an epilogue, so its destination must be a "
            "dispatch's result that has no other use");
    epilogues[product] = std::move(*epilogue);
  }
  return success();
}

FailureOr<Placement> Placement::get(func::FuncOp function) {
  Placement placement;
  if (isLauncher(function) &&
      !(placement.launcher = LauncherReader::open(function)))
    return failure();
  FailureOr<Shapes> shapes = Shapes::infer(function);
  if (failed(shapes))
    return failure();
  if (!isFormed(function))
    return function.emitOpError("must first go through bquant-form-dispatches");
  placement.shapes = std::move(*shapes);
  if (failed(placement.launcher ? placement.readBack(function)
                                : placement.decide(function)) ||
      failed(placement.readEpilogues(function)))
    return failure();
  return placement;
}

FailureOr<Placement> Placement::getInLauncher(func::FuncOp function) {
  if (!isLauncher(function))
    return function.emitOpError("must first go through bquant-assign-buffers");
  return get(function);
}

} // namespace bquant
