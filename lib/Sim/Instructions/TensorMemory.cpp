//===- TensorMemory.cpp - tcgen05 -----------------------------------------===//
//
// The forms for one block and dense FP4 operands. An address has the row (the
// manual's lane) in its high half and the column in its low one.
//
//===----------------------------------------------------------------------===//

#include "../Machine/Block.h"
#include "Descriptors.h"
#include "Families.h"

#include <cstring>

namespace bquant::sim {

static constexpr uint32_t kRows = TensorMemory::kRows;
/// Bits 46 to 63 of a matrix descriptor without a swizzle.
static constexpr uint64_t kFixedBits = 1;

static void takeWholeWarp(Decoder &d) {
  d.takeOne({"sync"});
  d.takeOne({"aligned"});
}

static Action decodeAllocation(Decoder &d) {
  takeWholeWarp(d);
  SharedAddress target = d.sharedAddress(d.takeSpace());
  d.takeOne({"b32"});
  return [=, count = d.source()](Warp &warp) {
    if (!warp.gatherFullWarp())
      return;
    SharedMemory &shared = warp.block.shared;
    uint64_t address = target.get(warp, 0);
    std::optional<uint32_t> first =
        warp.block.tensor.allocate(warp, warp.get(count, 0));
    if (first && shared.checkBounds(warp, 0, address, 4, 4) &&
        shared.write(warp, 0, {static_cast<uint32_t>(address), 4}))
      std::memcpy(shared.at(address), &*first, 4);
  };
}

static Action decodeDeallocation(Decoder &d) {
  takeWholeWarp(d);
  d.takeOne({"b32"});
  Register first = d.source(), count = d.source();
  return [=](Warp &warp) {
    if (warp.gatherFullWarp())
      warp.block.tensor.free(warp, {warp.read(first)[0], warp.read(count)[0]});
  };
}

/// Each quarter of the rows gets the same 32 rows of 16 bytes.
static Action decodeCopy(Decoder &d) {
  if (!d.take("32x128b") || !d.take("warpx4"))
    return d.failUnsupported();
  Address target = d.address();
  return [=, source = d.source(64)](Warp &warp) {
    TensorMemory &tensor = warp.block.tensor;
    for (unsigned lane : EachLane(warp.active)) {
      auto first = static_cast<uint32_t>(target.get(warp, lane));
      std::optional<SharedMatrix> matrix =
          SharedMatrix::decode(warp, warp.get(source, lane), kFixedBits);
      if (!matrix ||
          !tensor.issue(warp, {first, 4}, matrix->beginRead(warp, 32, 1)))
        return;
      for (uint32_t row = 0; row < kRows; ++row)
        for (uint32_t i = 0; i < 4; ++i)
          std::memcpy(&tensor.at(row, first + i),
                      warp.block.shared.at(matrix->locate(row % 32, 0) + 4 * i),
                      4);
    }
  };
}

namespace {

/// One `tcgen05.mma`, with the values of its operands.
struct Product {
  /// Reads the instruction descriptor. Returns false if it is not valid.
  bool configure(uint32_t descriptor, bool takesE4M3);
  void run(Warp &warp);

  uint32_t sums = 0, rowScales = 0, columnScales = 0;
  SharedMatrix a, b;
  bool accumulates = false;
  BlockScales scales;
  uint32_t columns = 0, rowByte = 0, columnByte = 0;
};

} // namespace

bool Product::configure(uint32_t descriptor, bool takesE4M3) {
  auto take = [&](unsigned first, unsigned count) {
    uint32_t mask = ((1U << count) - 1) << first;
    return (std::exchange(descriptor, descriptor & ~mask) & mask) >> first;
  };
  columnByte = take(4, 2);
  rowByte = take(29, 2);
  columns = take(17, 6) * 8;
  scales.kind = take(23, 1) ? Type::UE8M0 : Type::UE4M3;
  bool isE2M1 = take(7, 3) == 1 && take(10, 2) == 1;
  return isE2M1 && take(27, 2) * 128 == kRows && descriptor == 0 &&
         columns >= 8 && columns <= 256 && rowByte % scales.blocks == 0 &&
         columnByte % scales.blocks == 0 &&
         (takesE4M3 || scales.kind == Type::UE8M0);
}

void Product::run(Warp &warp) {
  TensorMemory &tensor = warp.block.tensor;
  std::vector<uint32_t> pieces = a.beginRead(warp, kRows, 2),
                        ofB = b.beginRead(warp, columns, 2);
  pieces.insert(pieces.end(), ofB.begin(), ofB.end());
  if (!tensor.checkAllocated(warp, {rowScales, kRows / 32}) ||
      !tensor.checkAllocated(warp, {columnScales, (columns + 31) / 32}) ||
      !tensor.issue(warp, {sums, columns}, std::move(pieces)))
    return;
  Type e2m1{Type::E2M1, 4};
  for (uint32_t top = 0; top < kRows; top += kTileRows) {
    // Each quarter of the rows reads its own copy of the scales.
    auto getScales = [&](uint32_t first, uint32_t line, uint32_t byte) {
      return tensor.at(top / 32 * 32 + line % 32, first + line / 32) >>
             8 * byte;
    };
    TileA rows;
    for (uint32_t half : {0, 8}) {
      TileB transposed = a.getColumns(warp, top + half, e2m1);
      for (uint32_t i = 0; i < 8; ++i) {
        for (uint32_t k = 0; k < kMaxDepth; ++k)
          rows[half + i][k] = transposed[k][i];
        scales.ofRows[half + i] = getScales(rowScales, top + half + i, rowByte);
      }
    }
    for (uint32_t left = 0; left < columns; left += kTileColumns) {
      for (uint32_t j = 0; j < kTileColumns; ++j)
        scales.ofColumns[j] = getScales(columnScales, left + j, columnByte);
      TileD product =
          multiplyScaled(rows, b.getColumns(warp, left, e2m1), scales);
      for (uint32_t i = 0; i < kTileRows; ++i)
        for (uint32_t j = 0; j < kTileColumns; ++j) {
          uint32_t &cell = tensor.at(top + i, sums + left + j);
          cell = std::bit_cast<uint32_t>(
              product[i][j] + (accumulates ? std::bit_cast<float>(cell) : 0));
        }
    }
  }
}

static Action decodeProduct(Decoder &d) {
  bool takesFour = d.takeOne({"kind::mxf4", "kind::mxf4nvf4"}) == 1;
  d.takeOne({"block_scale"});
  d.take("collector::a::discard");
  unsigned blocks =
      d.takeOne({"block16", "scale_vec::4X", "block32", "scale_vec::2X"}) < 2
          ? 4
          : 2;
  if (blocks == 4 && !takesFour)
    return d.failUnsupported();
  Address sums = d.address();
  Register a = d.source(64), b = d.source(64), descriptor = d.source();
  Address rowScales = d.address(), columnScales = d.address();
  return [=, accumulates = d.source(1)](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      auto get = [&](Address address) {
        return static_cast<uint32_t>(address.get(warp, lane));
      };
      std::optional<SharedMatrix> rows = SharedMatrix::decode(
                                      warp, warp.get(a, lane), kFixedBits),
                                  columns = SharedMatrix::decode(
                                      warp, warp.get(b, lane), kFixedBits);
      if (!rows || !columns)
        return;
      Product product{
          get(sums),         get(rowScales),
          get(columnScales), *rows,
          *columns,          loadLane<bool>(&warp.read(accumulates), lane),
          {.blocks = blocks}};
      if (uint32_t bits = warp.get(descriptor, lane);
          !product.configure(bits, blocks == 4))
        return warp.fail(
            {"the instruction descriptor ", toHex(bits),
             " does not describe a dense FP4 product of this kind"});
      product.run(warp);
    }
  };
}

static Action decodeCommit(Decoder &d) {
  d.takeOne({"mbarrier::arrive::one"});
  SharedAddress signal = d.sharedAddress(d.takeSpace());
  d.takeOne({"b64"});
  return [=](Warp &warp) {
    for (unsigned lane : EachLane(warp.active)) {
      MBarrier *barrier = MBarrier::find(warp, lane, signal.get(warp, lane));
      if (!barrier)
        return;
      warp.release(barrier->gathered);
      barrier->defer(
          [barrier, count = warp.block.tensor.countIssued()](Warp &waiter) {
            waiter.block.tensor.finish(waiter, count);
            barrier->gathered.ordered[kTensorAgent] = waiter.block.time++;
            barrier->arrive(waiter, getFirstLane(waiter.active), 1);
          });
    }
  };
}

/// Each lane gets consecutive columns of its own row.
static Action decodeLoad(Decoder &d) {
  takeWholeWarp(d);
  if (!d.take("32x32b"))
    return d.failUnsupported();
  uint32_t count =
      1U << d.takeOne({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"});
  d.takeOne({"b32"});
  d.role = Decoder::Role::Produces;
  Registers results = d.results(count);
  return [=, source = d.address()](Warp &warp) {
    if (!warp.gatherFullWarp())
      return;
    TensorMemory &tensor = warp.block.tensor;
    uint32_t top = source.get(warp, 0) >> 16,
             first = source.get(warp, 0) & 0xffff;
    if (top != warp.index % 4 * kLanes)
      return warp.fail({"warp ", warp.index, " cannot load lane ", top,
                        " of tensor memory"});
    if (!tensor.beginLoad(warp, {first, count}))
      return;
    for (uint32_t i = 0; i < count; ++i) {
      Row values;
      std::memcpy(values.data(), &tensor.at(top, first + i), sizeof(values));
      warp.write(results[i].row, warp.asyncRegisters.defer(values));
    }
  };
}

static Action decodeTensorMemory(Decoder &d) {
  d.requireTarget(d.getTarget().version / 10 == 10 && d.getTarget().suffix,
                  "sm_100a, sm_100f or sm_103a");
  if (d.take("fence::before_thread_sync"))
    return [](Warp &warp) { warp.block.tensor.fenceLoads(warp); };
  if (d.take("fence::after_thread_sync"))
    return [](Warp &warp) { warp.tensorFence = warp.clock; };
  if (d.take("ld"))
    return decodeLoad(d);
  if (d.take("wait::ld")) {
    takeWholeWarp(d);
    return [](Warp &warp) {
      if (!warp.gatherFullWarp())
        return;
      warp.asyncRegisters.commit();
      warp.deliverResults(0);
    };
  }
  d.takeOne({"cta_group::1"});
  if (d.take("relinquish_alloc_permit")) {
    takeWholeWarp(d);
    return [](Warp &warp) {
      if (warp.gatherFullWarp())
        warp.block.tensor.relinquish();
    };
  }
  constexpr std::array kDecoders = {decodeAllocation, decodeDeallocation,
                                    decodeCopy, decodeProduct, decodeCommit};
  return kDecoders[d.takeOne({"alloc", "dealloc", "cp", "mma", "commit"})](d);
}

InstructionSet getTensorMemoryInstructions() {
  return {{"tcgen05", decodeTensorMemory}};
}

} // namespace bquant::sim
