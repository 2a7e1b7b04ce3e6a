//===- Terms.cpp - Decoding any format, one element at a time -------------===//

#include "bquant/Emit/Terms.h"

#include "bquant/Emit/Numbers.h"
#include "llvm/Support/Endian.h"

#include <numeric>

using namespace mlir;

namespace bquant {

static Val emitLookup(Emitter &e, const Table &table, Val row, Val column,
                      const TermSource &source) {
  bool fitsBytes = !table.isFloat && llvm::all_of(table.values, [](double v) {
    return v >= INT8_MIN && v <= INT8_MAX;
  });
  int64_t size = fitsBytes ? 1 : 4;
  SmallVector<uint8_t> bytes;
  for (double value : table.values) {
    uint8_t word[4];
    llvm::support::endian::write32le(
        word, table.isFloat
                  ? llvm::bit_cast<uint32_t>(static_cast<float>(value))
                  : static_cast<uint32_t>(static_cast<int64_t>(value)));
    bytes.append(word, word + size);
  }
  Ptr entry = source.placeTable(bytes) + (row * table.columns + column) * size;
  Val bits = e.toI32(e.load(e.builder.getIntegerType(8 * size), entry, size));
  return table.isFloat ? e.asF32(bits) : bits;
}

Val emitTerm(Emitter &e, const Format &format, const Term &term, Val index,
             const TermSource &source) {
  auto operand = [&](unsigned i) {
    return emitTerm(e, format, term.operands[i], index, source);
  };
  auto number = [&](unsigned i) {
    return term.isFloat ? e.toF32(operand(i)) : operand(i);
  };
  Val position = term.index ? e.toI32(e.affine(term.index, index)) : Val(0);
  switch (term.kind) {
  case Term::Kind::Constant:
    return term.isFloat ? e.f32(term.value)
                        : e.i32(static_cast<int64_t>(term.value));
  case Term::Kind::Field:
    return source.readField(term, position);
  case Term::Kind::Concat: {
    Val bits = 0;
    unsigned shift = 0;
    for (auto [i, part] : llvm::enumerate(term.operands)) {
      bits = bits | (operand(i) << shift);
      shift += part.width;
    }
    return bits;
  }
  case Term::Kind::Decode:
    return emitDecode(e, term.encoding, operand(0), term.width);
  case Term::Kind::Lookup:
    return emitLookup(e, format.tables[term.source], operand(0), position,
                      source);
  case Term::Kind::Bit:
    return (operand(0) >> position) & 1;
  case Term::Kind::Add: {
    Val lhs = number(0);
    return lhs + number(1);
  }
  case Term::Kind::Sub: {
    Val lhs = number(0);
    return lhs - number(1);
  }
  case Term::Kind::Mul: {
    Val lhs = number(0);
    return lhs * number(1);
  }
  case Term::Kind::Piecewise:
    // A branch, since the fields of the other piece may lie outside the block.
    return e
        .choose(
            position < static_cast<int64_t>(term.value),
            [&] { return Vals{number(0)}; }, [&] { return Vals{number(1)}; })
        .front();
  }
  llvm_unreachable("unknown term");
}

Vals emitElements(Emitter &e, const Format &format, Val first, int64_t count,
                  Type type, const TermSource &source) {
  auto emit = [&](const Term &term, Val index) {
    return e.convert(emitTerm(e, format, term, index, source), type);
  };
  Vals values;
  Val scale, offset;
  for (int64_t i = 0; i < count; ++i) {
    Val index = e.toI32(first + i);
    if (i % std::gcd(count, format.group) == 0) {
      if (format.scale)
        scale = emit(*format.scale, index / format.group);
      if (format.offset)
        offset = emit(*format.offset, index / format.group);
    }
    Val value = emit(format.code, index);
    if (format.scale)
      value = value * scale;
    values.push_back(format.offset ? value + offset : value);
  }
  return values;
}

} // namespace bquant
