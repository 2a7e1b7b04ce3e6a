//===- WaveTiles.cpp - A kernel's view of the waves -----------------------===//

#include "WaveTiles.h"

using namespace mlir;

namespace bquant {

WaveTiles::WaveTiles(Jobs &jobs) : jobs(jobs) {
  Waves waves = jobs.variant.getWaves();
  chunks = jobs.kernel.getSize(max(jobs.geometry.getChunks(), 1));
  wholeTiles = jobs.kernel.getSize(waves.wholeTiles);
  tailChunks = jobs.kernel.getSize(waves.tailTiles) * chunks;
  tailBlocks = jobs.kernel.getSize(max(waves.tailBlocks, 1));
}

std::pair<Val, Val> WaveTiles::locate(Val tile) {
  Emitter &e = jobs.e;
  const Variant &variant = jobs.variant;
  int64_t height = jobs.geometry.schedule.tileRows;
  if (variant.getJobs().getConstant() == 1)
    return {e.i32(0), e.toI32(tile) * height};
  Val bandTiles =
      jobs.kernel.getSize(max(variant.getGranules(), 1) * Waves::kBandJobs);
  Val band = tile / bandTiles, own = e.toI32(tile - band * bandTiles),
      first = e.toI32(band) * Waves::kBandJobs;
  Val width = min(jobs.getCount() - first, Waves::kBandJobs),
      down = own / width;
  return {first + (own - down * width), down * height};
}

Ptr WaveTiles::getPart(Val place, int64_t stream, Val tileColumn, Val tileRow) {
  const Schedule &schedule = jobs.geometry.schedule;
  return jobs.kernel.getMemory(jobs.variant.partialSums) +
         (jobs.e.toI64(place) * jobs.variant.getTileSums() +
          ((tileColumn + stream * schedule.tileColumns) * schedule.tileRows +
           tileRow)) *
             4;
}

} // namespace bquant
