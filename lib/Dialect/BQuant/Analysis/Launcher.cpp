//===- Launcher.cpp - A function's launches, as IR ------------------------===//

#include "bquant/Dialect/BQuant/Analysis/Launcher.h"

#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

static constexpr StringLiteral kSizesAttrName = "bquant.sizes";
static constexpr StringLiteral kBuffersAttrName = "bquant.buffers";
/// On a launch that may start before its predecessor ends.
static constexpr StringLiteral kWaitsAttrName = "bquant.waits_for_predecessor";
static constexpr StringLiteral kCopiesAttrName = "bquant.copies";
static constexpr StringLiteral kFollowsAttrName = "bquant.follows";
static constexpr StringLiteral kColumnsAttrName = "bquant.columns";

/// By `ElementType`.
static constexpr StringLiteral kTypeNames[] = {
    "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};

bool isLauncher(func::FuncOp function) {
  return function->hasAttr(kBuffersAttrName);
}

bool isSourceFunction(func::FuncOp function) {
  return !function.isExternal() && !isLauncher(function);
}

SmallVector<func::FuncOp> getSourceFunctions(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                isSourceFunction);
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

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

void declareLauncher(func::FuncOp op, const Function &function) {
  Builder builder(op.getContext());
  SmallVector<Type> inputs(function.sizes.size() + 1, builder.getIndexType());
  inputs.append(function.buffers.size() + 1, getBytesType(op.getContext()));
  for (auto [position, type] : llvm::enumerate(inputs))
    op.front().insertArgument(position, type, op.getLoc());
  op.setFunctionType(builder.getFunctionType(inputs, builder.getIndexType()));
  op.removeArgAttrsAttr();
  op.removeResAttrsAttr();
  op->setAttr(
      kSizesAttrName,
      builder.getStrArrayAttr(llvm::to_vector_of<StringRef>(function.sizes)));
  op->setAttr(kBuffersAttrName,
              builder.getArrayAttr(llvm::map_to_vector(
                  function.buffers, [&](const Buffer &buffer) {
                    return writeBuffer(builder, buffer, function.sizes);
                  })));
}

LauncherWriter::LauncherWriter(OpBuilder &builder, func::FuncOp launcher,
                               const Function &function)
    : builder(builder), loc(launcher.getLoc()), function(function),
      parameters(launcher.getArguments()),
      sizes(builder, loc, parameters, parameters[function.sizes.size()]) {}

void LauncherWriter::writeRequirements() {
  for (const Requirement &requirement : function.requirements)
    cf::AssertOp::create(builder, loc, sizes.writeCondition(requirement.holds),
                         requirement.message);
}

Value LauncherWriter::write(const LaunchArgument &argument) {
  mlir::ValueRange memory = parameters.drop_front(function.sizes.size() + 1);
  if (argument.kind == LaunchArgument::Kind::Buffer)
    return memory[1 + argument.value.getValue()];
  Value value = write(argument.value);
  if (argument.kind == LaunchArgument::Kind::Integer)
    return arith::IndexCastOp::create(builder, loc, builder.getI64Type(),
                                      value);
  return memref::ViewOp::create(
      builder, loc, memory.front().getType(), memory.front(), value,
      write(function.workspaceBytes - argument.value));
}

void annotateLaunch(Operation *op, const Launch &launch) {
  Builder builder(op->getContext());
  if (launch.waitsForPredecessor)
    op->setAttr(kWaitsAttrName, builder.getUnitAttr());
  if (launch.isCopy)
    op->setAttr(kCopiesAttrName, builder.getUnitAttr());
  if (!launch.schedule.empty())
    op->setAttr(kFollowsAttrName, builder.getStringAttr(launch.schedule));
  if (launch.firstColumn != 0)
    op->setAttr(kColumnsAttrName, builder.getDenseI64ArrayAttr(
                                      {launch.firstColumn, launch.lastColumn}));
}

void joinAnnotations(Operation *op, ArrayRef<Operation *> parts) {
  SmallVector<StringRef> schedules;
  for (Operation *part : parts)
    if (auto schedule = part->getAttrOfType<StringAttr>(kFollowsAttrName))
      schedules.push_back(schedule);
  if (!schedules.empty())
    op->setAttr(
        kFollowsAttrName,
        StringAttr::get(op->getContext(), llvm::join(schedules, " beside ")));
}

void writeLauncher(OpBuilder &builder, Location loc, const Function &function,
                   StringRef container, ArrayRef<Location> places) {
  auto launcher = func::FuncOp::create(builder, loc, function.name,
                                       builder.getFunctionType({}, {}));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(launcher.addEntryBlock());
  declareLauncher(launcher, function);
  LauncherWriter writer(builder, launcher, function);
  writer.writeRequirements();
  for (auto [launch, place] : llvm::zip_equal(function.launches, places)) {
    Value one = writer.write(Size(1));
    gpu::KernelDim3 grid{writer.write(launch.blocks), one, one};
    gpu::KernelDim3 block{writer.write(Size(launch.threads)), one, one};
    Value shared =
        arith::ConstantIntOp::create(builder, loc, launch.sharedBytes, 32);
    auto kernel = SymbolRefAttr::get(
        builder.getStringAttr(container),
        FlatSymbolRefAttr::get(builder.getContext(), launch.kernel));
    SmallVector<Value> arguments;
    for (const LaunchArgument &argument : launch.arguments)
      arguments.push_back(writer.write(argument));
    annotateLaunch(gpu::LaunchFuncOp::create(builder, place, kernel, grid,
                                             block, shared, arguments),
                   launch);
  }
  func::ReturnOp::create(builder, loc, writer.write(function.workspaceBytes));
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

namespace {
/// Reads on past a part that is not as `declareLauncher` leaves it.
struct AttributeReader {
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
  Size read(Attribute size) { return expect(readSizeAttr(size, names)); }
  int64_t readConstant(Attribute size) {
    return size ? expect(read(size).getConstant()) : 0;
  }
  void readNames(func::FuncOp launcher) {
    for (Attribute name : readArray(launcher->getAttr(kSizesAttrName)))
      names.push_back(readString(name));
  }
  Buffer readBuffer(Attribute attribute);

  std::vector<std::string> names;
  bool isValid = true;
};
} // namespace

Buffer AttributeReader::readBuffer(Attribute attribute) {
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

std::vector<std::string> getSizeNames(func::FuncOp launcher) {
  AttributeReader attributes;
  attributes.readNames(launcher);
  return attributes.names;
}

LogicalResult refuseInLauncher(Operation *op) {
  return op->emitOpError(
      "is not as bquant-build-kernels leaves it in a launcher");
}

static bool hasLauncherType(func::FuncOp launcher, const Function &function) {
  ArrayRef<Type> inputs = launcher.getArgumentTypes();
  size_t indices = function.sizes.size() + 1;
  return launcher.getBody().hasOneBlock() && launcher.getNumResults() == 1 &&
         inputs.size() == indices + 1 + function.buffers.size() &&
         llvm::all_of(inputs.take_front(indices), llvm::IsaPred<IndexType>) &&
         llvm::all_of(inputs.drop_front(indices), [](Type type) {
           return type == getBytesType(type.getContext());
         });
}

FailureOr<LauncherReader> LauncherReader::open(func::FuncOp launcher) {
  AttributeReader attributes;
  attributes.readNames(launcher);
  LauncherReader reader;
  Function &function = reader.function;
  function = {launcher.getName().str(), attributes.names};
  for (Attribute buffer :
       attributes.readArray(launcher->getAttr(kBuffersAttrName)))
    function.buffers.push_back(attributes.readBuffer(buffer));
  if (!attributes.isValid || !hasLauncherType(launcher, function))
    return launcher.emitOpError("does not have the signature and attributes "
                                "that bquant-build-kernels gives a launcher");

  for (Operation &op : launcher.front()) {
    if (!isa<cf::AssertOp, func::ReturnOp>(op))
      continue;
    std::optional<Size> size = reader.readSize(op.getOperand(0));
    if (!size)
      return refuseInLauncher(&op);
    if (auto check = dyn_cast<cf::AssertOp>(op))
      function.requirements.push_back({*size, check.getMsg().str()});
    else
      function.workspaceBytes = *size;
  }
  return reader;
}

/// -1 unless `value` is a parameter of a function.
static int64_t getParameterNumber(Value value) {
  auto parameter = dyn_cast<BlockArgument>(value);
  if (!parameter || !isa<func::FuncOp>(parameter.getOwner()->getParentOp()))
    return -1;
  return parameter.getArgNumber();
}

std::optional<Size> LauncherReader::readSize(Value value) const {
  int64_t budget = 1 << 20;
  return bquant::readSize(
      value, budget, [&](Value leaf) -> std::optional<Size> {
        int64_t number = getParameterNumber(leaf);
        if (number < 0 || number > std::ssize(function.sizes))
          return std::nullopt;
        return number == std::ssize(function.sizes) ? Size::smCount()
                                                    : Size::symbol(number);
      });
}

std::optional<LaunchArgument> LauncherReader::readArgument(Value value) const {
  auto read = [&](LaunchArgument::Kind kind, Value size) {
    std::optional<Size> known = readSize(size);
    return known ? std::optional(LaunchArgument{kind, *known}) : std::nullopt;
  };
  if (!isa<MemRefType>(value.getType()))
    return read(LaunchArgument::Kind::Integer, value);
  // A canonicalizer moves a view's constant size into its type.
  if (auto cast = value.getDefiningOp<memref::CastOp>())
    value = cast.getSource();
  auto view = value.getDefiningOp<memref::ViewOp>();
  int64_t position = getParameterNumber(view ? view.getSource() : value) -
                     std::ssize(function.sizes) - 2;
  if (position == -1)
    return view ? read(LaunchArgument::Kind::Workspace, view.getByteShift())
                : LaunchArgument{LaunchArgument::Kind::Workspace, 0};
  if (position < 0 || view)
    return std::nullopt;
  return LaunchArgument{LaunchArgument::Kind::Buffer, position};
}

std::optional<Launch> LauncherReader::readLaunch(Operation *op,
                                                 gpu::KernelDim3 grid,
                                                 gpu::KernelDim3 block,
                                                 Value sharedBytes) const {
  std::optional<Size> blocks = readSize(grid.x);
  std::optional<int64_t> threads = getConstantIntValue(block.x);
  std::optional<int64_t> shared =
      sharedBytes ? getConstantIntValue(sharedBytes) : 0;
  if (!blocks || !threads || !shared ||
      !llvm::all_of(ArrayRef<Value>{grid.y, grid.z, block.y, block.z},
                    isOneInteger))
    return std::nullopt;

  Launch launch{"", *blocks, *threads, *shared, op->hasAttr(kWaitsAttrName)};
  launch.isCopy = op->hasAttr(kCopiesAttrName);
  if (auto schedule = op->getAttrOfType<StringAttr>(kFollowsAttrName))
    launch.schedule = schedule.str();
  if (auto columns = op->getAttrOfType<DenseI64ArrayAttr>(kColumnsAttrName);
      columns && columns.size() == 2) {
    launch.firstColumn = columns[0];
    launch.lastColumn = columns[1];
  }
  if (auto place = op->getLoc()->findInstanceOf<FileLineColLoc>())
    launch.source =
        (place.getFilename().getValue() + ":" + Twine(place.getLine())).str();
  return launch;
}

FailureOr<Function> readLauncher(func::FuncOp launcher) {
  FailureOr<LauncherReader> reader = LauncherReader::open(launcher);
  if (failed(reader))
    return failure();
  for (Operation &op : launcher.front()) {
    if (isa<cf::AssertOp>(op) || isMemoryEffectFree(&op))
      continue;
    auto call = dyn_cast<gpu::LaunchFuncOp>(op);
    std::optional<Launch> launch =
        call ? reader->readLaunch(call) : std::nullopt;
    if (!launch)
      return refuseInLauncher(&op);
    launch->kernel = call.getKernelName().str();
    for (Value operand : call.getKernelOperands()) {
      std::optional<LaunchArgument> argument = reader->readArgument(operand);
      if (!argument)
        return refuseInLauncher(&op);
      launch->arguments.push_back(*argument);
    }
    reader->function.launches.push_back(*launch);
  }
  return reader->function;
}

} // namespace bquant
