//===- Warpgroup.cpp - wgmma, with A in registers -------------------------===//
//
// Each warp computes its own 16 rows when it issues the instruction. Its sums
// stay out of reach, and its read of B stays open, until it waits.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Descriptors.h"
#include "Instructions/Families.h"
#include "Machine/Block.h"

namespace bquant::sim {

static Action decodeProduct(Decoder &d) {
  Shape shape = Shape::take(d);
  Type typeOfD = d.takeType(), input = d.takeType();
  if (shape.m != 64 || shape.k != 16 || shape.n % kTileColumns != 0 ||
      typeOfD.kind != Type::F32 ||
      (input.kind != Type::F16 && input.kind != Type::BF16) ||
      d.takeType() != input)
    return d.failUnsupported();
  d.role = Decoder::Role::Produces;
  Registers sums = d.results(shape.n / 2), a = d.sources(4);
  Register b = d.source(64), accumulates = d.source(1);
  for (uint64_t plain : {1, 1, 0})
    if (d.literal() != plain)
      return d.failUnsupported();
  return [=](Warp &warp) {
    if (!warp.gatherFullWarp())
      return;
    if (!warp.hasFencedProducts)
      return warp.fail({"missing wgmma.fence before this product"});
    std::optional<SharedMatrix> matrix =
        SharedMatrix::decode(warp, warp.get(b, 0), 0);
    if (!matrix)
      return;
    warp.openReads.push_back({matrix->beginRead(warp, shape.n, 2),
                              warp.block.time++, warp.productGroups});
    if (warp.block.fault)
      return;
    TileA tile = gatherA(warp, a, input);
    for (unsigned first = 0; first < shape.n; first += kTileColumns) {
      TileD product =
          multiply(tile, matrix->getColumns(warp, first, input), shape.k);
      for (unsigned i = 0; i < 4; ++i) {
        Register sum = sums[first / 2 + i];
        Row values = warp.asyncRegisters.peek(warp.read(sum));
        for (unsigned lane = 0; lane < kLanes; ++lane) {
          float before =
              warp.read(accumulates)[lane] ? loadLane<float>(&values, lane) : 0;
          storeLane(&values, lane, before + getAccumulated(product, i, lane));
        }
        warp.write(sum.row, warp.asyncRegisters.defer(values));
      }
    }
  };
}

static void waitForProducts(Warp &warp, uint64_t pending) {
  warp.deliverResults(pending);
  for (; !warp.openReads.empty() &&
         warp.openReads.front().group + pending < warp.productGroups;
       warp.openReads.pop_front())
    for (uint32_t address : warp.openReads.front().pieces)
      if (!warp.block.shared.finishRead(warp, {address, 16}, warp.index,
                                        warp.openReads.front().start))
        return;
}

static Action decodeWarpgroup(Decoder &d) {
  d.requireTarget(d.getTarget().version == 90 && d.getTarget().suffix,
                  "sm_90a");
  d.takeOne({"sync"});
  d.takeOne({"aligned"});
  if (d.take("fence"))
    return [](Warp &warp) { warp.hasFencedProducts = true; };
  if (d.take("commit_group"))
    return [](Warp &warp) {
      warp.asyncRegisters.commit();
      ++warp.productGroups;
      warp.hasFencedProducts = false;
    };
  if (d.take("wait_group"))
    return
        [pending = d.literal()](Warp &warp) { waitForProducts(warp, pending); };
  d.takeOne({"mma_async"});
  return decodeProduct(d);
}

InstructionSet getWarpgroupInstructions() {
  return {{"wgmma", decodeWarpgroup}};
}

} // namespace bquant::sim
