//===- KernelBody.cpp - The body of a GPU or host kernel ------------------===//

#include "KernelBody.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace bquant {

MemRefType getBytesType(MLIRContext *context, Attribute memorySpace) {
  return MemRefType::get({ShapedType::kDynamic}, IntegerType::get(context, 8),
                         AffineMap(), memorySpace);
}

std::string KernelSymbols::getFreshName(StringRef role) {
  unsigned earlier = uses[role]++;
  return (prefix + "__" + role + (earlier ? "__" + Twine(earlier) : "")).str();
}

StringRef KernelSymbols::getConstant(ArrayRef<uint8_t> bytes) {
  std::string &name = constants[llvm::toStringRef(bytes)];
  if (!name.empty())
    return name;
  name = getFreshName("constant");
  OpBuilder builder(loc.getContext());
  builder.setInsertionPointToStart(&block);
  Type byte = builder.getI8Type();
  auto contents = DenseElementsAttr::get(
      RankedTensorType::get(std::ssize(bytes), byte), bytes);
  memref::GlobalOp::create(builder, loc, name, builder.getStringAttr("private"),
                           MemRefType::get(std::ssize(bytes), byte), contents,
                           /*constant=*/true, builder.getI64IntegerAttr(16));
  return name;
}

Value KernelBody::getParameter(const LaunchArgument &argument, Type type) {
  for (auto [other, parameter] : llvm::zip(arguments, parameters))
    if (other.kind == argument.kind && other.value.isSameAs(argument.value))
      return parameter;
  arguments.push_back(argument);
  parameters.push_back(entry.addArgument(type, symbols.loc));
  return parameters.back();
}

Val KernelBody::getSize(const Size &size) {
  if (!size.getConstant())
    return emitter.wrap(getParameter({LaunchArgument::Kind::Integer, size},
                                     builder.getI64Type()));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&entry);
  return emitter.i64(size.getValue());
}

Ptr KernelBody::getMemory(const MemoryRef &memory) {
  return {getParameter(memory, getBytesType(builder.getContext()))};
}

Ptr KernelBody::getSharedMemory() {
  if (!shared) {
    OpBuilder top = OpBuilder::atBlockBegin(&entry);
    auto space =
        top.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
    shared = gpu::DynamicSharedMemoryOp::create(
        top, symbols.loc, getBytesType(top.getContext(), space));
  }
  return {shared};
}

Ptr KernelBody::getConstantData(ArrayRef<uint8_t> bytes) {
  StringRef name = symbols.getConstant(bytes);
  Value &data = constants[name];
  if (!data) {
    OpBuilder top = OpBuilder::atBlockBegin(&entry);
    auto type = MemRefType::get(std::ssize(bytes), top.getI8Type());
    data = memref::CastOp::create(
        top, symbols.loc, getBytesType(top.getContext()),
        memref::GetGlobalOp::create(top, symbols.loc, type, name));
  }
  return {data};
}

} // namespace bquant
