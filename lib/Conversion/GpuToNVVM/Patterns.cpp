//===- Patterns.cpp - What the patterns share -----------------------------===//

#include "Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace bquant {

Value Replacement::getWord(int64_t value) {
  return arith::ConstantIntOp::create(*this, value, 32);
}

Value Replacement::getPointer(Value buffer, Value index, unsigned space) {
  return AddressOp::create(*this, getType<LLVM::LLVMPointerType>(space), buffer,
                           index);
}

Value Replacement::inlinePtx(Type result, const Twine &instruction,
                             const Twine &constraints, ValueRange operands,
                             bool hasEffects) {
  return LLVM::InlineAsmOp::create(*this, result, operands, instruction.str(),
                                   constraints.str(), hasEffects,
                                   /*is_align_stack=*/false,
                                   LLVM::tailcallkind::TailCallKind::None,
                                   LLVM::AsmDialectAttr(), ArrayAttr())
      .getRes();
}

SmallVector<Value> getMembers(ImplicitLocOpBuilder &b, Value structure) {
  SmallVector<Value> members;
  auto type = cast<LLVM::LLVMStructType>(structure.getType());
  for (int64_t i : llvm::seq<int64_t>(std::ssize(type.getBody())))
    members.push_back(LLVM::ExtractValueOp::create(b, structure, i));
  return members;
}

Type getStructOf(size_t count, Type member) {
  return LLVM::LLVMStructType::getLiteral(member.getContext(),
                                          SmallVector<Type>(count, member));
}

} // namespace bquant
