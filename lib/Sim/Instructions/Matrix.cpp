//===- Matrix.cpp - Matrix instructions of one warp -----------------------===//

#include "Instructions/Families.h"
#include "Instructions/Tiles.h"
#include "Machine/Block.h"

namespace bquant::sim {
namespace {

/// The operands that give the block scales of A or B.
struct ScaleOperands {
  static ScaleOperands take(Decoder &d) {
    Register data = d.sources(1)[0];
    Registers selectors = d.sources(2, 16);
    return {data, selectors[0], selectors[1]};
  }

  /// Reads the scales of each row or column. Each quad of lanes serves one or
  /// two, from as many lanes.
  void gather(Warp &warp, unsigned blocks, std::span<uint32_t> words) const {
    unsigned lanes = words.size() / 8;
    auto firstByte = static_cast<uint16_t>(warp.read(byte)[0]);
    auto choice = static_cast<uint16_t>(warp.read(thread)[0]);
    if (firstByte >= 4 || firstByte % blocks)
      return warp.fail({"the byte selector ", firstByte, " does not suit ",
                        blocks, " scales"});
    if (choice >= 4 / lanes)
      return warp.fail({"the thread selector ", choice, " is out of range"});
    for (unsigned i = 0; i < words.size(); ++i)
      words[i] = warp.read(data)[4 * (i % 8) + lanes * choice + i / 8] >>
                 8 * firstByte;
  }

  Register data;
  Register byte;
  Register thread;
};

/// `mma.sync` on 16 rows and 8 columns.
struct Product {
  void operator()(Warp &warp) const {
    if (!warp.gatherFullWarp())
      return;
    TileD product = multiplyTiles(warp);
    std::array<Row, 4> sums;
    for (unsigned i = 0; i < sums.size(); ++i) {
      const Row &before = warp.read(c[i]);
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        float term = getAccumulated(product, i, lane);
        if (typeOfA.isFloat())
          storeLane(&sums[i], lane, loadLane<float>(&before, lane) + term);
        else
          sums[i][lane] = addIntegers(loadLane<int32_t>(&before, lane),
                                      static_cast<int32_t>(term));
      }
    }
    for (unsigned i = 0; i < sums.size(); ++i)
      warp.write(d[i].row, sums[i]);
  }

  TileD multiplyTiles(Warp &warp) const {
    TileA tileA = gatherA(warp, a, typeOfA);
    TileB tileB = gatherB(warp, b, typeOfB);
    if (!scaling)
      return multiply(tileA, tileB, depth);
    BlockScales scales = *scaling;
    scalesOfA.gather(warp, scales.blocks, scales.ofRows);
    scalesOfB.gather(warp, scales.blocks, scales.ofColumns);
    return multiplyScaled(tileA, tileB, scales);
  }

  uint32_t addIntegers(int64_t sum, int32_t term) const {
    sum += term;
    return saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }

  Type typeOfA;
  Type typeOfB;
  unsigned depth = 0;
  bool saturates = false;
  Registers d, a, b, c;
  std::optional<BlockScales> scaling;
  ScaleOperands scalesOfA;
  ScaleOperands scalesOfB;
};

} // namespace

static BlockScales takeScaling(Decoder &d) {
  d.requireTarget(d.getTarget().version / 10 == 12 && d.getTarget().suffix,
                  "sm_120a or its family");
  bool allowsFour = d.takeOne({"kind::mxf4", "kind::mxf4nvf4"});
  bool hasFour = allowsFour && d.takeOne({"scale_vec::2X", "scale_vec::4X"});
  if (!allowsFour)
    d.take("scale_vec::2X");
  d.takeOne({hasFour ? "ue4m3" : "ue8m0"});
  return hasFour ? BlockScales{Type::UE4M3, 4} : BlockScales{Type::UE8M0, 2};
}

static Action decodeProduct(Decoder &d) {
  d.requireVersion(80);
  for (std::string_view modifier : {"sync", "aligned", "row", "col"})
    d.takeOne({modifier});
  Product product;
  if (d.take("block_scale"))
    product.scaling = takeScaling(d);
  Shape shape = Shape::take(d);
  product.depth = shape.k;
  product.saturates = d.take("satfinite");
  Type typeOfD = d.takeType();
  Type input = product.typeOfA = d.takeType();
  product.typeOfB = d.takeType();
  if (input.kind == Type::E4M3 || input.kind == Type::E5M2)
    d.requireVersion(89);

  unsigned wordsOfB = shape.k * input.bits / 128;
  Type sum{input.isFloat() ? Type::F32 : Type::Signed, 32};
  bool isKnown = input.isFloat()
                     ? input.kind >= Type::TF32 && input.kind <= Type::E2M1
                     : input.bits == 8;
  if (!isKnown || shape.m != kTileRows || shape.n != kTileColumns ||
      wordsOfB < 1 || wordsOfB > 2 || shape.k * input.bits % 128 ||
      typeOfD != sum || d.takeType() != sum ||
      product.typeOfB.bits != input.bits ||
      (input.kind == Type::E2M1) != product.scaling.has_value() ||
      (product.scaling && shape.k != kMaxDepth))
    return d.failUnsupported();
  product.d = d.results(4);
  product.a = d.sources(2 * size_t{wordsOfB});
  product.b = d.sources(wordsOfB);
  product.c = d.sources(4);
  if (product.scaling) {
    product.scalesOfA = ScaleOperands::take(d);
    product.scalesOfB = ScaleOperands::take(d);
  }
  return product;
}

/// `ldmatrix`: lanes 8i to 8i + 7 point at the 16-byte rows of matrix i.
static Action decodeLoadMatrix(Decoder &d) {
  for (std::string_view modifier : {"sync", "aligned", "m8n8", "b16"})
    d.takeOne({modifier});
  bool transposes = d.take("trans");
  Registers to = d.results(size_t{1} << d.takeOne({"x1", "x2", "x4"}));
  SharedAddress address = d.sharedAddress(d.takeSpace());
  return [=](Warp &warp) {
    if (!warp.gatherFullWarp())
      return;
    SharedMemory &shared = warp.block.shared;
    LaneMask pointers = kAllLanes >> (kLanes - 8 * to.size());
    Row rows;
    for (unsigned lane : EachLane(pointers)) {
      uint64_t at = address.get(warp, lane);
      rows[lane] = at;
      if (!shared.checkBounds(warp, lane, at, 16, 16) ||
          !shared.read(warp, lane, {rows[lane], 16}))
        return;
    }
    warp.block.counts[warp.getPc()].wavefronts +=
        countWavefronts(rows, pointers, 16);
    for (unsigned i = 0; i < to.size(); ++i) {
      auto get = [&](unsigned row, unsigned column) -> uint32_t {
        if (transposes)
          std::swap(row, column);
        const uint8_t *half = shared.at(rows[8 * i + row] + 2 * column);
        return half[0] | half[1] << 8;
      };
      for (unsigned lane = 0; lane < kLanes; ++lane)
        warp.set(to[i], lane,
                 get(lane / 4, lane % 4 * 2) | get(lane / 4, lane % 4 * 2 + 1)
                                                   << 16);
    }
  };
}

InstructionSet getMatrixInstructions() {
  return {{"mma", decodeProduct}, {"ldmatrix", decodeLoadMatrix}};
}

} // namespace bquant::sim
