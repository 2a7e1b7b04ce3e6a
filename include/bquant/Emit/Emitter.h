//===- Emitter.h - Scalar code, written as C++ expressions ------*- C++ -*-===//
//
// Kernels are mostly index arithmetic and bit manipulation. `Val` lets that be
// written with operators; each one builds (and folds) an `arith` op.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_EMIT_EMITTER_H
#define BQUANT_EMIT_EMITTER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include <optional>

namespace bquant {

class Emitter;

/// An SSA value, or an integer literal that takes the type of the value it
/// meets. An i32 that meets an i64 is sign-extended. Comparisons are signed;
/// `/`, `%` and `>>` are unsigned.
class Val {
public:
  Val() = default;
  Val(int64_t literal) : literal(literal) {}
  Val(Emitter &emitter, mlir::Value value) : emitter(&emitter), value(value) {}

  /// Null for a literal.
  mlir::Value get() const { return value; }
  Emitter *getEmitter() const { return emitter; }
  mlir::Type getType() const { return value.getType(); }
  /// The value of an integer that is known now.
  std::optional<int64_t> getConstant() const;

private:
  Emitter *emitter = nullptr;
  mlir::Value value;
  int64_t literal = 0;
};

using Vals = llvm::SmallVector<Val>;

Val operator+(Val lhs, Val rhs);
Val operator-(Val lhs, Val rhs);
Val operator*(Val lhs, Val rhs);
Val operator/(Val lhs, Val rhs);
Val operator%(Val lhs, Val rhs);
Val operator&(Val lhs, Val rhs);
Val operator|(Val lhs, Val rhs);
Val operator^(Val lhs, Val rhs);
Val operator<<(Val lhs, Val rhs);
Val operator>>(Val lhs, Val rhs);
Val operator<(Val lhs, Val rhs);
Val operator<=(Val lhs, Val rhs);
Val operator>(Val lhs, Val rhs);
Val operator>=(Val lhs, Val rhs);
Val eq(Val lhs, Val rhs);
Val ne(Val lhs, Val rhs);
/// On floats, these two return the operand that is not NaN.
Val min(Val lhs, Val rhs);
Val max(Val lhs, Val rhs);
Val shiftRightSigned(Val lhs, Val rhs);

/// A byte address: a `memref<?xi8>` in any memory space, and an offset. The
/// constant part stays apart so that it ends up in the instruction.
struct Ptr {
  mlir::Value buffer;
  Val offset = 0;
  int64_t displacement = 0;

  Ptr operator+(Val bytes) const;
};

class Emitter {
public:
  Emitter(mlir::OpBuilder &builder, mlir::Location loc)
      : builder(builder), loc(loc) {}

  Val wrap(mlir::Value value) { return {*this, value}; }
  Vals wrapAll(mlir::ValueRange values);
  /// `value` as an SSA value; a literal becomes an i32.
  mlir::Value unwrap(Val value);
  llvm::SmallVector<mlir::Value> unwrapAll(llvm::ArrayRef<Val> values);

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }

  Val constant(mlir::Type type, int64_t value);
  Val floatConstant(mlir::Type type, double value);
  Val boolean(bool value) { return constant(builder.getI1Type(), value); }
  Val i32(int64_t value) { return constant(builder.getI32Type(), value); }
  Val i64(int64_t value) { return constant(builder.getI64Type(), value); }
  Val f32(double value) { return floatConstant(builder.getF32Type(), value); }

  /// Converts by value. Integers count as signed, but for i1.
  Val convert(Val value, mlir::Type type);
  Val toI32(Val value) { return convert(value, builder.getI32Type()); }
  Val toI64(Val value) { return convert(value, builder.getI64Type()); }
  Val toF32(Val value) { return convert(value, builder.getF32Type()); }
  Val zeroExtend(Val value, mlir::Type type);
  /// Reinterprets the bits of a scalar or a vector.
  Val bitcast(Val value, mlir::Type type);
  Val asI32(Val value) { return bitcast(value, builder.getI32Type()); }
  Val asF32(Val value) { return bitcast(value, builder.getF32Type()); }

  Val select(Val condition, Val ifTrue, Val ifFalse);
  Val fma(Val a, Val b, Val c);
  Val abs(Val value);
  /// Evaluates an affine expression of non-negative `dims`.
  Val affine(mlir::AffineExpr expr, llvm::ArrayRef<Val> dims);

  Val makeVector(llvm::ArrayRef<Val> elements);
  Vals getElements(Val vector);

  /// Reads or writes a scalar or a vector at an address that is a multiple of
  /// `alignment`.
  Val load(mlir::Type type, Ptr address, int64_t alignment);
  void store(Val value, Ptr address, int64_t alignment);
  /// Loads 1, 2 or 4 aligned i32.
  Vals loadWords(Ptr address, int64_t count);
  void storeWords(llvm::ArrayRef<Val> words, Ptr address);
  /// The offset of `address` in its buffer, as an index.
  mlir::Value getIndex(Ptr address);

  void when(Val condition, llvm::function_ref<void()> body);
  Vals choose(Val condition, llvm::function_ref<Vals()> ifTrue,
              llvm::function_ref<Vals()> ifFalse);
  /// Runs `body` for begin, begin + step, ... below end, threading `state`.
  Vals loop(Val begin, Val end, Val step, llvm::ArrayRef<Val> state,
            llvm::function_ref<Vals(Val, llvm::ArrayRef<Val>)> body);
  void loop(Val begin, Val end, Val step, llvm::function_ref<void(Val)> body);

  mlir::OpBuilder &builder;
  mlir::Location loc;
  /// Whether `fma` is sure to round only once.
  bool fusesMultiplyAdd = true;
};

} // namespace bquant

#endif // BQUANT_EMIT_EMITTER_H
