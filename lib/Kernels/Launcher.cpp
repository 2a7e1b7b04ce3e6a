//===- Launcher.cpp - A function's launches, as IR ------------------------===//

#include "bquant/Kernels/Launcher.h"

#include "KernelBody.h"
#include "SizeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace bquant {

static constexpr StringLiteral kSizesAttrName = "bquant.sizes";
static constexpr StringLiteral kBuffersAttrName = "bquant.buffers";
/// On a launch that may start before its predecessor ends.
static constexpr StringLiteral kWaitsAttrName = "bquant.waits_for_predecessor";
static constexpr StringLiteral kFollowsAttrName = "bquant.follows";

/// By `ElementType`.
static constexpr StringLiteral kTypeNames[] = {
    "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};

bool isLauncher(func::FuncOp function) {
  return function->hasAttr(kBuffersAttrName);
}

static Attribute writeBuffer(Builder &builder, const Buffer &buffer,
                             ArrayRef<std::string> names) {
  auto writeSizes = [&](ArrayRef<Size> sizes) {
    return builder.getArrayAttr(llvm::map_to_vector(
        sizes, [&](const Size &s) { return getSizeAttr(builder, s, names); }));
  };
  NamedAttrList fields;
  fields.set("name", builder.getStringAttr(buffer.name));
  fields.set(buffer.isResult ? "result" : "argument",
             builder.getI64IntegerAttr(buffer.operand));
  fields.set("plane", builder.getI64IntegerAttr(buffer.plane));
  fields.set("type", builder.getStringAttr(
                         kTypeNames[llvm::to_underlying(buffer.type)]));
  fields.set("shape", writeSizes(buffer.shape));
  fields.set("strides", writeSizes(buffer.strides));
  fields.set("bytes", getSizeAttr(builder, buffer.bytes, names));
  fields.set("alignment", builder.getI64IntegerAttr(buffer.alignment));
  if (buffer.isWeight)
    fields.set("weight", builder.getUnitAttr());
  if (!buffer.tensor.empty())
    fields.set("tensor", builder.getStringAttr(buffer.tensor));
  return fields.getDictionary(builder.getContext());
}

void writeLauncher(OpBuilder &builder, Location loc, const Function &function,
                   StringRef container) {
  size_t symbols = function.sizes.size();
  MemRefType bytes = getBytesType(builder.getContext());
  SmallVector<Type> inputs(symbols + 1, builder.getIndexType());
  inputs.append(function.buffers.size() + 1, bytes);
  auto launcher = func::FuncOp::create(
      builder, loc, function.name,
      builder.getFunctionType(inputs, builder.getIndexType()));
  launcher->setAttr(
      kSizesAttrName,
      builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(function.sizes)));
  launcher->setAttr(kBuffersAttrName,
                    builder.getArrayAttr(llvm::map_to_vector(
                        function.buffers, [&](const Buffer &buffer) {
                          return writeBuffer(builder, buffer, function.sizes);
                        })));

  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(launcher.addEntryBlock());
  mlir::ValueRange parameters = launcher.getArguments();
  SizeWriter sizes(builder, loc, parameters, parameters[symbols]);
  for (const Requirement &requirement : function.requirements)
    cf::AssertOp::create(builder, loc, sizes.writeCondition(requirement.holds),
                         requirement.message);

  auto writeArgument = [&](const LaunchArgument &argument) -> Value {
    if (argument.kind == LaunchArgument::Kind::Buffer)
      return parameters[symbols + 2 + argument.value.getValue()];
    Value value = sizes.write(argument.value);
    if (argument.kind == LaunchArgument::Kind::Integer)
      return arith::IndexCastOp::create(builder, loc, builder.getI64Type(),
                                        value);
    return memref::ViewOp::create(
        builder, loc, bytes, parameters[symbols + 1], value,
        sizes.write(function.workspaceBytes - argument.value));
  };
  for (const Launch &launch : function.launches) {
    Value one = sizes.write(1);
    gpu::KernelDim3 grid{sizes.write(launch.blocks), one, one};
    gpu::KernelDim3 block{sizes.write(launch.threads), one, one};
    Value shared =
        arith::ConstantIntOp::create(builder, loc, launch.sharedBytes, 32);
    auto kernel = SymbolRefAttr::get(
        builder.getStringAttr(container),
        FlatSymbolRefAttr::get(builder.getContext(), launch.kernel));
    auto op = gpu::LaunchFuncOp::create(
        builder, loc, kernel, grid, block, shared,
        llvm::map_to_vector(launch.arguments, writeArgument));
    if (launch.waitsForPredecessor)
      op->setAttr(kWaitsAttrName, builder.getUnitAttr());
    if (!launch.schedule.empty())
      op->setAttr(kFollowsAttrName, builder.getStringAttr(launch.schedule));
  }
  func::ReturnOp::create(builder, loc, sizes.write(function.workspaceBytes));
}

namespace {

/// Reads on past a part that is not as `writeLauncher` leaves it.
class LauncherReader {
public:
  explicit LauncherReader(func::FuncOp launcher) : launcher(launcher) {}

  FailureOr<Function> read();

private:
  template <typename T>
  T expect(std::optional<T> value) {
    isValid &= value.has_value();
    return value.value_or(T());
  }
  ArrayRef<Attribute> readArray(Attribute attribute) {
    auto array = dyn_cast_if_present<ArrayAttr>(attribute);
    return expect(array ? std::optional(array.getValue()) : std::nullopt);
  }
  std::string readString(Attribute attribute) {
    auto string = dyn_cast_if_present<StringAttr>(attribute);
    return expect(string ? std::optional(string.str()) : std::nullopt);
  }
  Size read(Attribute size) {
    return expect(readSizeAttr(size, function.sizes));
  }
  Size read(Value size);
  template <typename T>
  int64_t readConstant(T size) {
    return size ? expect(read(size).getConstant()) : 0;
  }
  Buffer readBuffer(Attribute attribute);
  LaunchArgument readArgument(Value value);
  Launch readLaunch(gpu::LaunchFuncOp op);

  func::FuncOp launcher;
  Function function;
  bool isValid = true;
};

} // namespace

Size LauncherReader::read(Value size) {
  int64_t budget = 1 << 20;
  return expect(readSize(size, budget, [&](Value leaf) -> std::optional<Size> {
    auto parameter = dyn_cast<BlockArgument>(leaf);
    if (!parameter || parameter.getArgNumber() > function.sizes.size())
      return std::nullopt;
    return parameter.getArgNumber() == function.sizes.size()
               ? Size::smCount()
               : Size::symbol(parameter.getArgNumber());
  }));
}

Buffer LauncherReader::readBuffer(Attribute attribute) {
  Buffer buffer;
  auto fields = dyn_cast<DictionaryAttr>(attribute);
  if (!fields)
    return expect<Buffer>(std::nullopt);
  buffer.name = readString(fields.get("name"));
  buffer.isResult = fields.contains("result");
  buffer.operand =
      readConstant(fields.get(buffer.isResult ? "result" : "argument"));
  buffer.plane = readConstant(fields.get("plane"));
  const auto *type = llvm::find(kTypeNames, readString(fields.get("type")));
  buffer.type = static_cast<ElementType>(type - kTypeNames);
  for (Attribute size : readArray(fields.get("shape")))
    buffer.shape.push_back(read(size));
  for (Attribute size : readArray(fields.get("strides")))
    buffer.strides.push_back(read(size));
  buffer.bytes = read(fields.get("bytes"));
  buffer.alignment = readConstant(fields.get("alignment"));
  buffer.isWeight = fields.contains("weight");
  if (fields.contains("tensor"))
    buffer.tensor = readString(fields.get("tensor"));
  isValid &= type != std::end(kTypeNames) && buffer.alignment > 0 &&
             buffer.shape.size() == buffer.strides.size();
  return buffer;
}

LaunchArgument LauncherReader::readArgument(Value value) {
  if (!isa<MemRefType>(value.getType()))
    return {LaunchArgument::Kind::Integer, read(value)};
  auto view = value.getDefiningOp<memref::ViewOp>();
  auto parameter = dyn_cast<BlockArgument>(view ? view.getSource() : value);
  int64_t position =
      parameter ? parameter.getArgNumber() - std::ssize(function.sizes) - 2
                : -2;
  if (position == -1)
    return {LaunchArgument::Kind::Workspace,
            view ? read(view.getByteShift()) : 0};
  isValid &= position >= 0 && !view;
  return {LaunchArgument::Kind::Buffer, position};
}

Launch LauncherReader::readLaunch(gpu::LaunchFuncOp op) {
  Launch launch{op.getKernelName().str(), read(op.getGridSizeX()),
                readConstant(op.getBlockSizeX()),
                readConstant(op.getDynamicSharedMemorySize()),
                op->hasAttr(kWaitsAttrName)};
  if (auto schedule = op->getAttrOfType<StringAttr>(kFollowsAttrName))
    launch.schedule = schedule.str();
  for (Value size : {op.getGridSizeY(), op.getGridSizeZ(), op.getBlockSizeY(),
                     op.getBlockSizeZ()})
    isValid &= readConstant(size) == 1;
  for (Value operand : op.getKernelOperands())
    launch.arguments.push_back(readArgument(operand));
  return launch;
}

FailureOr<Function> LauncherReader::read() {
  function.name = launcher.getName();
  for (Attribute name : readArray(launcher->getAttr(kSizesAttrName)))
    function.sizes.push_back(readString(name));
  for (Attribute buffer : readArray(launcher->getAttr(kBuffersAttrName)))
    function.buffers.push_back(readBuffer(buffer));
  if (!isValid || !launcher.getBody().hasOneBlock() ||
      launcher.getNumResults() != 1 ||
      launcher.getNumArguments() !=
          function.sizes.size() + 2 + function.buffers.size())
    return launcher.emitOpError("does not have the signature and attributes "
                                "that bquant-build-kernels gives a launcher");
  for (Operation &op : launcher.front()) {
    if (auto check = dyn_cast<cf::AssertOp>(op))
      function.requirements.push_back(
          {read(check.getArg()), check.getMsg().str()});
    else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      function.launches.push_back(readLaunch(launch));
    else if (isa<func::ReturnOp>(op))
      function.workspaceBytes = read(op.getOperand(0));
    else
      isValid = isMemoryEffectFree(&op);
    if (!isValid)
      return op.emitOpError("is not as bquant-build-kernels leaves it in a "
                            "launcher");
  }
  return function;
}

FailureOr<Function> readLauncher(func::FuncOp launcher) {
  return LauncherReader(launcher).read();
}

} // namespace bquant
