//===- Draw.cpp - Random operands -----------------------------------------===//
//
// Large operands are pieced together from runs of a small pool, at the speed of
// copying.
//
//===----------------------------------------------------------------------===//

#include "Draw.h"

#include "bquant/Runtime/Elements.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StableHashing.h"
#include <cmath>
#include <cstring>
#include <random>

using namespace llvm;

namespace bquant {

/// The elements in a pool, and about how many in a run.
static constexpr int64_t kPoolElements = 1 << 16, kRunElements = 1 << 11;

/// Fills `array` with runs of the pool's cells. Arrays with as many cells get
/// them from the same places, so that the planes of a block stay together.
static void spread(const Array &array, ArrayRef<uint8_t> pool,
                   int64_t cellBytes, int64_t runCells, uint64_t seed) {
  int64_t poolCells = std::ssize(pool) / cellBytes;
  int64_t elementBytes = getElementBytes(array.type);
  Array dense = Array::describe(array.type, array.shape);
  int64_t cells = dense.bytes / cellBytes;
  // How many cells follow each other in memory.
  int64_t span = array.strides == dense.strides ? cells
                 : array.strides.back() == elementBytes
                     ? array.getRowLength() * elementBytes / cellBytes
                     : 1;
  runCells = cells <= poolCells ? cells : runCells;
  forEachPiece(cells, runCells * 256, [&](int64_t cell, int64_t end) {
    while (cell < end) {
      int64_t within = cell % runCells;
      int64_t count =
          std::min({end - cell, runCells - within, span - cell % span});
      auto start =
          static_cast<int64_t>(stable_hash_combine(seed, cell / runCells) %
                               (poolCells - runCells + 1));
      std::memcpy(array.getAddress(cell * cellBytes / elementBytes),
                  &pool[(start + within) * cellBytes], count * cellBytes);
      cell += count;
    }
  });
}

/// Names each block for as many columns as it has.
static void drawIndex(const Array &array, int64_t block, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int32_t> blocks(array.getRowLength() / sizeof(int32_t));
  for (auto [k, own] : enumerate(blocks))
    own = static_cast<int32_t>(k / block);
  for (int64_t row : seq(array.getRowCount())) {
    llvm::shuffle(blocks.begin(), blocks.end(), random);
    std::memcpy(array.getAddress(row * array.getRowLength()), blocks.data(),
                array.getRowLength());
  }
}

static Error drawPlanes(ArrayRef<Operand> planes, Distribution distribution,
                        uint64_t seed) {
  const Format &format = planes.front().quantized.getFormat();
  int64_t blocks = 1;
  for (auto [array, plane] : zip(planes, format.planes))
    blocks = std::max(blocks, divideCeilSigned(8 * array.getElementCount(),
                                               format.getBlockBits(plane)));
  // An odd run does not line up with rows or tiles.
  int64_t run = (kRunElements / format.block) | 1;
  int64_t most = std::max<int64_t>(
      std::min<int64_t>(kPoolElements / format.block, 8192), 256);
  Expected<BlockPool> pool =
      drawBlocks(format, std::min(blocks, most), distribution, seed);
  if (!pool)
    return pool.takeError();
  for (auto [array, plane, bytes] : zip(planes, format.planes, *pool))
    if (plane.kind == Plane::Kind::Index)
      drawIndex(array, format.block, seed);
    else
      spread(array, bytes, plane.bits % 8 == 0 ? plane.bits / 8 : 1,
             run * format.getBlockCells(plane), seed);
  return Error::success();
}

/// Ids are in range, and distinct within a row if `count` allows it.
static void drawIds(const Array &array, int64_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  int64_t length = array.getRowLength();
  for (int64_t row = 0; row < array.getRowCount(); ++row) {
    // A shuffle that stores only the places it has touched.
    DenseMap<int64_t, int64_t> moved;
    std::vector<double> ids(length);
    for (int64_t i = 0; i < length && count; ++i) {
      int64_t first = i % count;
      int64_t pick = first + static_cast<int64_t>(random() % (count - first));
      int64_t id = moved.lookup_or(pick, pick);
      int64_t displaced = moved.lookup_or(first, first);
      moved[pick] = displaced;
      moved[first] = id;
      ids[i] = static_cast<double>(id);
    }
    array.write(row * length, ids);
  }
}

static Error drawDense(const Array &array, double deviation, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal(0, deviation);
  std::uniform_real_distribution<double> nearOne(0.5, 1.5);
  std::vector<double> values(std::min(array.getElementCount(), kPoolElements));
  for (double &value : values)
    // A lone float is usually a scale.
    value = !isFloat(array.type)  ? static_cast<double>(random() % 8)
            : array.shape.empty() ? nearOne(random)
                                  : normal(random);
  Array pool = Array::describe(array.type, std::ssize(values));
  if (Error error = pool.allocate())
    return error;
  pool.write(0, values);
  spread(array, ArrayRef(pool.data.get(), pool.bytes),
         getElementBytes(array.type), kRunElements + 1, seed);
  return Error::success();
}

/// The deviation of activations that keeps a sum of `depth` products, and the
/// product of two such sums, far inside f16's range.
static double getActivationDeviation(const Format &format, int64_t depth) {
  ValueRange range = getRange(format, format.code);
  double largest = std::max(-range.min, range.max);
  // Scales and wide floats are drawn small, but narrow codes take every value.
  double peak = format.scale || largest > 1e4 ? 1 : std::max(largest, 1.0);
  return std::min(1.0, 16 / std::sqrt(depth + 1)) / peak;
}

Error drawArguments(Operands &operands, Distribution distribution,
                    uint64_t seed) {
  MutableArrayRef<Operand> all = operands.buffers;
  const Operand *weights = find_if(all, [](const Operand &operand) {
    return operand.quantized && operand.buffer.isWeight;
  });
  if (weights == all.end())
    weights = find_if(all, [](const Operand &it) { return it.quantized; });
  Extents matrices =
      (weights == all.end() ? all.front() : *weights).getTensorShape();

  for (auto [position, operand] : enumerate(all)) {
    if (operand.buffer.isResult || operand.data)
      continue;
    MutableArrayRef<Operand> planes = all.slice(
        position, operand.quantized
                      ? operand.quantized.getNumPlanes() - operand.buffer.plane
                      : 1);
    if (operand.buffer.plane ||
        any_of(planes, [](const Operand &plane) { return plane.data; }))
      return createStringError(
          "nothing gives '" + operand.buffer.name +
          "', though another plane of its tensor is given");
    for (Operand &plane : planes)
      if (Error error = plane.allocate(plane.buffer.alignment))
        return error;

    uint64_t ownSeed = stable_hash_combine(seed, position);
    if (operand.holdsPlaces) {
      operand.write(
          0, to_vector_of<double>(reverse(seq(operand.getElementCount()))));
      continue;
    }
    if (operand.holdsIds) {
      drawIds(operand, matrices.empty() ? 0 : matrices.front(), ownSeed);
      continue;
    }
    bool isActivation =
        weights != all.end() && operand.getRowLength() == matrices.back();
    double deviation =
        isActivation ? getActivationDeviation(weights->quantized.getFormat(),
                                              matrices.back())
                     : 1;
    if (Error error = operand.quantized
                          ? drawPlanes(planes, distribution, ownSeed)
                          : drawDense(operand, deviation, ownSeed))
      return createStringError("'" + operand.buffer.name +
                               "': " + toString(std::move(error)));
  }
  return Error::success();
}

} // namespace bquant
