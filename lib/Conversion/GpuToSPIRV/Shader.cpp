//===- Shader.cpp - The entry point that a kernel becomes -----------------===//
//
// Global memory is reached through device addresses. Shared memory can have
// only one type, so it is an array of words, or of vectors of them.
//
//===----------------------------------------------------------------------===//

#include "Shader.h"

#include "bquant/Dialect/Gpu/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using spirv::MemoryAccess;
using spirv::StorageClass;

namespace bquant {

static Type getWords(Builder &builder, int64_t count) {
  return count == 1 ? Type(builder.getI32Type())
                    : VectorType::get(count, builder.getI32Type());
}

static Val readAt(Emitter &e, Value pointer, int64_t alignment) {
  auto [access, aligned] =
      Shader::describeAccess(e.builder, pointer, alignment);
  return e.wrap(e.create<spirv::LoadOp>(pointer, access, aligned));
}

//===----------------------------------------------------------------------===//
// The interface
//===----------------------------------------------------------------------===//

Shader::Shader(gpu::GPUFuncOp kernel, Block &module, const Target &target)
    : target(target), module(module),
      threads(kernel.getKnownBlockSize()->front()) {
  OpBuilder builder = OpBuilder::atBlockEnd(&module);
  auto created =
      spirv::FuncOp::create(builder, kernel.getLoc(), kernel.getName(),
                            builder.getFunctionType({}, {}));
  function = created;
  Block &body = *created.addEntryBlock(), &old = kernel.front();
  body.getOperations().splice(body.end(), old.getOperations(), old.begin(),
                              std::prev(old.end()));
  builder.setInsertionPointToEnd(&body);
  spirv::ReturnOp::create(builder, kernel.getLoc());
  readParameters(kernel);
  declareSharedMemory(kernel);
}

Value Shader::declare(StringRef role, Type pointer) {
  OpBuilder builder(function);
  StringAttr name = builder.getStringAttr(
      SymbolTable::getSymbolName(function).getValue() + "__" + role);
  Value &address = variables[name];
  if (address)
    return address;
  auto variable = spirv::GlobalVariableOp::create(
      builder, function->getLoc(), TypeAttr::get(pointer), name,
      /*initializer=*/FlatSymbolRefAttr());
  if (cast<spirv::PointerType>(pointer).getStorageClass() ==
      StorageClass::Input)
    variable->setAttr("built_in", builder.getStringAttr(role));
  builder.setInsertionPointToStart(&function->getRegion(0).front());
  return address =
             spirv::AddressOfOp::create(builder, function->getLoc(), variable);
}

/// See `BQUANT_PUSHED_PARAMETERS`.
void Shader::readParameters(gpu::GPUFuncOp kernel) {
  OpBuilder builder(function->getContext());
  Emitter e(builder, function->getLoc());
  int64_t count = kernel.getNumArguments(),
          pushed = std::min<int64_t>(count, BQUANT_PUSHED_PARAMETERS);
  SmallVector<spirv::StructType::OffsetInfo> offsets;
  for (int64_t i : llvm::seq(BQUANT_FIRST_PARAMETER + pushed))
    offsets.push_back(8 * i);
  Type type = spirv::StructType::get(
      SmallVector<Type>(offsets.size(), builder.getI64Type()), offsets, {},
      {{spirv::Decoration::Block, builder.getUnitAttr()}});
  Value block = declare(
      "pushed", spirv::PointerType::get(type, StorageClass::PushConstant));
  builder.setInsertionPointAfterValue(block);
  auto readPushed = [&](int64_t i) {
    Value member = spirv::ConstantOp::create(
        builder, e.loc, builder.getI32Type(),
        builder.getI32IntegerAttr(static_cast<int32_t>(i)));
    return readAt(e, e.create<spirv::AccessChainOp>(block, member), 8);
  };
  firstBlock = e.toI32(readPushed(0)).get();
  placeTables(kernel, readPushed(1));
  int64_t own = count > pushed ? pushed - 1 : count;
  for (BlockArgument argument : kernel.getArguments()) {
    int64_t position = argument.getArgNumber();
    Val value = readPushed(BQUANT_FIRST_PARAMETER + std::min(position, own));
    if (position >= own)
      value = readAt(
          e,
          e.create<spirv::ConvertUToPtrOp>(
              spirv::PointerType::get(builder.getI64Type(),
                                      StorageClass::PhysicalStorageBuffer),
              (value + 8 * (position - own)).get()),
          8);
    if (isa<MemRefType>(argument.getType()))
      addresses[argument] = value.get();
    else
      argument.replaceAllUsesWith(value.get());
  }
}

/// Each starts on 16 bytes.
void Shader::placeTables(gpu::GPUFuncOp kernel, Val start) {
  std::vector<int8_t> bytes;
  DenseMap<Attribute, Value> placed;
  function->walk([&](memref::GetGlobalOp op) {
    Value &address = placed[op.getNameAttr()];
    if (!address) {
      auto global = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
          kernel, op.getNameAttr());
      address = (start + std::ssize(bytes)).get();
      llvm::append_range(bytes,
                         cast<DenseElementsAttr>(global.getConstantInitValue())
                             .getValues<int8_t>());
      bytes.resize(llvm::alignTo(bytes.size(), 16));
    }
    addresses[op] = address;
  });
  if (!bytes.empty())
    module.getParentOp()->setAttr(
        kTablesAttrName, DenseI8ArrayAttr::get(function->getContext(), bytes));
}

void Shader::declareSharedMemory(gpu::GPUFuncOp kernel) {
  OpBuilder builder(function->getContext());
  // A matrix must start at an element, and the widest elements load fastest.
  function->walk([&](gpu::SubgroupMmaLoadMatrixOp op) {
    auto type = cast<gpu::MMAMatrixType>(op.getType());
    if (type.getOperand() == "AOp")
      together = std::gcd(together, type.getShape().back() / 4);
  });
  function->walk([&](LoadHalvesOp op) {
    together = std::gcd(together, op.getType().getDimSize(!op.getRight()) / 2);
  });
  auto bytes = kernel->getAttrOfType<IntegerAttr>(kSharedBytesAttrName);
  int64_t elements =
      llvm::divideCeilSigned(bytes ? bytes.getInt() : 0, 4 * together);
  Type shared = spirv::PointerType::get(
      spirv::ArrayType::get(getWords(builder, together),
                            std::max<int64_t>(elements, 1)),
      StorageClass::Workgroup);
  function->walk([&](gpu::DynamicSharedMemoryOp) {
    sharedWords = declare("shared", shared);
  });
}

void Shader::finish() {
  OpBuilder builder = OpBuilder::atBlockEnd(&module);
  Location loc = function->getLoc();
  auto entry = cast<spirv::FuncOp>(function);
  SmallVector<Attribute> used;
  for (StringAttr name : llvm::make_first_range(variables))
    used.push_back(FlatSymbolRefAttr::get(name));
  spirv::EntryPointOp::create(builder, loc, spirv::ExecutionModel::GLCompute,
                              entry, used);
  spirv::ExecutionModeOp::create(
      builder, loc, entry, spirv::ExecutionMode::LocalSize,
      ArrayRef<int32_t>{static_cast<int32_t>(threads), 1, 1});
  for (auto mode : {spirv::ExecutionMode::SignedZeroInfNanPreserve,
                    spirv::ExecutionMode::RoundingModeRTE})
    spirv::ExecutionModeOp::create(builder, loc, entry, mode,
                                   ArrayRef<int32_t>{32});
}

Val Shader::readBuiltin(Emitter &e, StringRef name, Type type) {
  return readAt(
      e, declare(name, spirv::PointerType::get(type, StorageClass::Input)), 4);
}

Val Shader::getSubgroupLane(Emitter &e) {
  return readBuiltin(e, "SubgroupLocalInvocationId", e.builder.getI32Type());
}

/// Vulkan does not say that neighbouring invocations share a subgroup.
Val Shader::getThreadIndex(Emitter &e) {
  Type word = e.builder.getI32Type();
  Val subgroup = readBuiltin(e, "SubgroupId", word);
  Val size = target.vulkan->hasMatrices()
                 ? target.subgroup
                 : readBuiltin(e, "SubgroupSize", word);
  Val first = subgroup * size;
  // The mask tells the driver that the index is small.
  return (first + getSubgroupLane(e)) &
         static_cast<int64_t>(llvm::PowerOf2Ceil(threads) - 1);
}

Val Shader::getBlockIndex(Emitter &e) {
  Val group = readBuiltin(e, "WorkgroupId", getWords(e.builder, 3));
  return e.wrap(e.create<spirv::CompositeExtractOp>(group.get(),
                                                    ArrayRef<int32_t>{0})) +
         e.wrap(firstBlock);
}

Val Shader::widenHalf(Emitter &e, Val bits) {
  Value pair = e.create<spirv::GLUnpackHalf2x16Op>(
      VectorType::get(2, e.builder.getF32Type()), bits.get());
  return e.wrap(
      e.create<spirv::CompositeExtractOp>(pair, ArrayRef<int32_t>{0}));
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

// Barriers order only the accesses that are not private.
std::pair<spirv::MemoryAccessAttr, IntegerAttr>
Shader::describeAccess(Builder &builder, Value pointer, int64_t alignment) {
  StorageClass storage =
      cast<spirv::PointerType>(pointer.getType()).getStorageClass();
  if (storage == StorageClass::PhysicalStorageBuffer)
    return {builder.getAttr<spirv::MemoryAccessAttr>(MemoryAccess::Aligned),
            builder.getI32IntegerAttr(static_cast<int32_t>(alignment))};
  if (storage == StorageClass::Workgroup)
    return {builder.getAttr<spirv::MemoryAccessAttr>(
                MemoryAccess::NonPrivatePointer),
            {}};
  return {};
}

static Value stripCasts(Value memory) {
  auto cast = memory.getDefiningOp<memref::CastOp>();
  return cast ? stripCasts(cast.getSource()) : memory;
}

/// An index into shared memory as an i32 and a constant, which the driver can
/// keep in the instruction.
static Ptr narrow(Emitter &e, Value index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return {{}, e.i32(0), *constant};
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    if (std::optional<int64_t> constant = getConstantIntValue(sum.getRhs()))
      return narrow(e, sum.getLhs()) + *constant;
  if (auto cast = index.getDefiningOp<arith::IndexCastOp>())
    index = cast.getIn();
  return {{}, e.toI32(e.wrap(index))};
}

Value Shader::pointAtShared(Emitter &e, Ptr byte, bool isWord) {
  int64_t each = 4 * together;
  Val near = byte.offset + (byte.displacement & (each - 1));
  Vals path = {shiftRightSigned(near, llvm::Log2_64(each)) +
               llvm::divideFloorSigned(byte.displacement, each)};
  if (isWord && together > 1)
    path.push_back(near >> 2 & (together - 1));
  return e.create<spirv::AccessChainOp>(sharedWords, e.unwrapAll(path));
}

Value Shader::pointAtGlobal(Emitter &e, Type type, Value memory, Val offset) {
  return e.create<spirv::ConvertUToPtrOp>(
      spirv::PointerType::get(type, StorageClass::PhysicalStorageBuffer),
      (e.wrap(addresses.at(stripCasts(memory))) + e.toI64(offset)).get());
}

Value Shader::pointAtWord(Emitter &e, Value index) {
  return pointAtShared(e, narrow(e, index), /*isWord=*/true);
}

std::pair<Value, Value> Shader::pointAtMatrix(Emitter &e, Value memory,
                                              Value index, int64_t stride) {
  bool inBlock = isShared(memory.getType());
  Value start =
      inBlock ? pointAtShared(e, narrow(e, index), /*isWord=*/false)
              : pointAtGlobal(e, e.builder.getI32Type(), memory, e.wrap(index));
  return {start, e.i32(stride / 4 / (inBlock ? together : 1)).get()};
}

/// The words that one access takes.
static int64_t countTogether(int64_t bytes, int64_t alignment,
                             int64_t inElement) {
  int64_t most = std::gcd(std::gcd(bytes, alignment), 16) / 4;
  if (inElement == 0)
    return std::max<int64_t>(most, 1);
  return most >= inElement ? inElement : 1;
}

Vals Shader::load(Emitter &e, Value memory, Value index, int64_t bytes,
                  int64_t alignment) {
  bool inBlock = isShared(memory.getType());
  int64_t each = getPieceBytes(bytes, alignment),
          count = countTogether(bytes, alignment, inBlock ? together : 0);
  Type piece = e.builder.getIntegerType(8 * each);
  Vals pieces;
  for (int64_t done = 0; done < bytes; done += each * count) {
    Ptr byte = inBlock ? narrow(e, index) + done : Ptr();
    Value pointer =
        inBlock
            ? pointAtShared(e, byte, count == 1)
            : pointAtGlobal(e, count == 1 ? piece : getWords(e.builder, count),
                            memory, e.wrap(index) + done);
    Val loaded = readAt(e, pointer, each * count);
    if (inBlock && each < 4)
      loaded = e.convert(
          loaded >> ((byte.offset + byte.displacement % 4) & 3) * 8, piece);
    for (int32_t i = 0; i < count; ++i)
      pieces.push_back(count == 1 ? loaded
                                  : e.wrap(e.create<spirv::CompositeExtractOp>(
                                        loaded.get(), ArrayRef(i))));
  }
  return pieces;
}

/// Other threads may be storing the rest of the word.
static void storeInWord(Emitter &e, Val piece, Value word, Val byte) {
  Type type = e.builder.getI32Type();
  Val shift = (byte & 3) * 8,
      mask = e.i32((int64_t{1} << piece.getType().getIntOrFloatBitWidth()) - 1)
             << shift;
  e.create<spirv::AtomicAndOp>(type, word, spirv::Scope::Workgroup,
                               spirv::MemorySemantics::None, (mask ^ -1).get());
  e.create<spirv::AtomicOrOp>(type, word, spirv::Scope::Workgroup,
                              spirv::MemorySemantics::None,
                              (e.zeroExtend(piece, type) << shift).get());
}

void Shader::store(Emitter &e, ArrayRef<Val> pieces, Value memory, Value index,
                   int64_t alignment) {
  bool inBlock = isShared(memory.getType());
  int64_t each = pieces.front().getType().getIntOrFloatBitWidth() / 8,
          count = countTogether(each * std::ssize(pieces), alignment,
                                inBlock ? together : 0);
  for (int64_t first = 0; first < std::ssize(pieces); first += count) {
    Value value = count == 1 ? pieces[first].get()
                             : e.create<spirv::CompositeConstructOp>(
                                   getWords(e.builder, count),
                                   e.unwrapAll(pieces.slice(first, count)));
    Ptr byte = inBlock ? narrow(e, index) + first * each : Ptr();
    Value pointer = inBlock ? pointAtShared(e, byte, count == 1)
                            : pointAtGlobal(e, value.getType(), memory,
                                            e.wrap(index) + first * each);
    auto [access, aligned] = describeAccess(e.builder, pointer, each * count);
    if (inBlock && each < 4)
      storeInWord(e, pieces[first], pointer,
                  byte.offset + byte.displacement % 4);
    else
      e.create<spirv::StoreOp>(pointer, value, access, aligned);
  }
}

} // namespace bquant
