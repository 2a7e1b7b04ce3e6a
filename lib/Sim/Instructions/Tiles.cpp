//===- Tiles.cpp - The matrices that tensor cores multiply ----------------===//

#include "Instructions/Tiles.h"

#include "Instructions/Floats.h"

#include <charconv>
#include <cstring>

namespace bquant::sim {

Shape Shape::take(Decoder &d) {
  Shape shape;
  std::string_view rest;
  if (std::optional<std::string_view> tail = d.takePrefixed("m16n")) {
    shape.m = 16;
    rest = *tail;
  } else if ((tail = d.takePrefixed("m64n"))) {
    shape.m = 64;
    rest = *tail;
  }
  const char *next = std::from_chars(rest.begin(), rest.end(), shape.n).ptr;
  if (next == rest.end() || *next != 'k' ||
      std::from_chars(next + 1, rest.end(), shape.k).ptr != rest.end() ||
      shape.k > kMaxDepth || shape.n > 256) {
    d.fail({"its shape is not simulated"});
    return {};
  }
  return shape;
}

/// The values of all bytes in a float format of at most 8 bits.
template <Type::Kind Kind>
static const std::array<float, 256> &getValues() {
  static const std::array<float, 256> kValues = [] {
    std::array<float, 256> values;
    for (unsigned code = 0; code < values.size(); ++code)
      values[code] = static_cast<float>(decodeFloat(code, Kind));
    return values;
  }();
  return kValues;
}

Elements unpackElements(const Row &words, Type type) {
  Elements elements;
  auto unpack = [&](auto convert) {
    for (unsigned j = 0, bits = type.bits; j < 32 / bits; ++j)
      for (unsigned i = 0; i < kLanes; ++i)
        elements[j][i] = convert(words[i] >> j * bits);
  };
  auto lookUp = [&](const std::array<float, 256> &values) {
    unpack([&](uint8_t bits) { return values[bits]; });
  };
  if (type.kind == Type::Signed)
    unpack([](uint32_t bits) -> float { return static_cast<int8_t>(bits); });
  else if (type.kind == Type::Unsigned)
    unpack([](uint8_t bits) -> float { return bits; });
  else if (type.kind == Type::F16)
    unpack([](uint32_t bits) { return Half::widen(bits); });
  else if (type.kind == Type::BF16)
    unpack([](uint32_t bits) { return BrainFloat::widen(bits); });
  else if (type.kind == Type::TF32)
    unpack([](uint32_t bits) { return std::bit_cast<float>(bits & ~0x1fffU); });
  else if (type.kind == Type::E4M3)
    lookUp(getValues<Type::E4M3>());
  else if (type.kind == Type::E5M2)
    lookUp(getValues<Type::E5M2>());
  else
    lookUp(getValues<Type::E2M1>());
  return elements;
}

TileA gatherA(const Warp &warp, const Registers &fragment, Type type) {
  TileA a;
  unsigned perWord = 32 / type.bits;
  for (unsigned r = 0; r < fragment.size(); ++r) {
    Elements elements = unpackElements(warp.read(fragment[r]), type);
    for (unsigned j = 0; j < perWord; ++j)
      for (unsigned g = 0; g < 8; ++g)
        for (unsigned t = 0; t < 4; ++t)
          a[g + 8 * (r % 2)][(4 * (r / 2) + t) * perWord + j] =
              elements[j][4 * g + t];
  }
  return a;
}

TileB gatherB(const Warp &warp, const Registers &fragment, Type type) {
  TileB b;
  unsigned perWord = 32 / type.bits;
  for (unsigned r = 0; r < fragment.size(); ++r) {
    Elements elements = unpackElements(warp.read(fragment[r]), type);
    for (unsigned j = 0; j < perWord; ++j)
      for (unsigned t = 0; t < 4; ++t)
        for (unsigned g = 0; g < 8; ++g)
          b[(4 * r + t) * perWord + j][g] = elements[j][4 * g + t];
  }
  return b;
}

TileD multiply(const TileA &a, const TileB &b, unsigned depth, unsigned start) {
  // Vectors of sums for four rows at once stay in the host's registers.
  using Sums = float __attribute__((vector_size(sizeof(TileB::value_type))));
  TileD d;
  for (unsigned row = 0; row < kTileRows; row += 4) {
    Sums sums[4] = {};
    for (unsigned k = start; k < start + depth; ++k) {
      Sums values;
      std::memcpy(&values, b[k].data(), sizeof(values));
      for (unsigned i = 0; i < 4; ++i)
        sums[i] += a[row + i][k] * values;
    }
    std::memcpy(&d[row], sums, sizeof(sums));
  }
  return d;
}

TileD multiplyScaled(const TileA &a, const TileB &b,
                     const BlockScales &scales) {
  const std::array<float, 256> &values = scales.kind == Type::UE8M0
                                             ? getValues<Type::UE8M0>()
                                             : getValues<Type::UE4M3>();
  unsigned length = kMaxDepth / scales.blocks;
  TileD total{};
  for (unsigned block = 0; block < scales.blocks; ++block) {
    TileD part = multiply(a, b, length, block * length);
    // In doubles, since one scale may undo the other's overflow.
    auto get = [&](uint32_t word) -> double {
      return values[word >> 8 * block & 0xff];
    };
    std::array<double, kTileColumns> ofColumns;
    std::ranges::transform(scales.ofColumns, ofColumns.begin(), get);
    for (unsigned row = 0; row < kTileRows; ++row) {
      double ofRow = get(scales.ofRows[row]);
      for (unsigned column = 0; column < kTileColumns; ++column)
        total[row][column] +=
            static_cast<float>(part[row][column] * ofRow * ofColumns[column]);
    }
  }
  return total;
}

} // namespace bquant::sim
