//===- Warp.cpp - Thirty-two threads in step ------------------------------===//

#include "Machine/Warp.h"

#include "Machine/Block.h"

namespace bquant::sim {

/// Jumps after which a warp lets the others run, in case it spins on a flag.
static constexpr unsigned kJumpsPerSlice = 4096;

Warp::Warp(Block &block, unsigned index) : block(block), index(index) {
  Row poison;
  poison.fill(kPoisonWord);
  file.assign(block.kernel.registerRows, poison);
}

uint32_t Warp::evaluate(const Preset &preset, unsigned lane) const {
  switch (preset.kind) {
  case Preset::Constant:
    break;
  case Preset::Thread:
    return getThread(lane);
  case Preset::Lane:
    return lane;
  case Preset::WarpIndex:
    return index;
  case Preset::Threads:
    return block.config.threads;
  case Preset::BlockIndex:
    return block.index;
  case Preset::Blocks:
    return block.config.blocks;
  case Preset::DynamicSharedBytes:
    return block.config.dynamicSharedBytes;
  case Preset::LanesBelow:
    return (1U << lane) - 1;
  }
  return preset.constant;
}

void Warp::start() {
  static_cast<WarpState &>(*this) = {};
  unsigned lanes = std::min(kLanes, block.config.threads - getThread(0));
  live = kAllLanes >> (kLanes - lanes);
  parked = {{0, live}};
  for (const Preset &preset : block.kernel.presets)
    if (block.index == 0 || preset.kind == Preset::BlockIndex)
      for (unsigned lane = 0; lane < kLanes; ++lane)
        file[preset.row][lane] = evaluate(preset, lane);
}

bool Warp::resumeLowestPath() {
  auto lowest = parked.end();
  for (auto it = parked.begin(); it != parked.end(); ++it)
    if (!it->wait.kind && (lowest == parked.end() || it->pc < lowest->pc))
      lowest = it;
  if (lowest == parked.end())
    return false;
  path = *lowest;
  parked.erase(lowest);
  return true;
}

void Warp::absorbPathsHere() {
  std::erase_if(parked, [&](const Path &other) {
    if (other.pc == path.pc)
      path.lanes |= other.lanes;
    return other.pc == path.pc;
  });
}

bool Warp::runPath() {
  const Instruction *code = block.kernel.code.data();
  OpcodeCount *counts = block.counts.data();
  uint32_t first = path.pc;
  for (isInterrupted = false; !isInterrupted; ++path.pc) {
    if (!parked.empty())
      absorbPathsHere();
    const Instruction &instruction = code[path.pc];
    active = path.lanes;
    if (instruction.guard) {
      LaneMask holds = toMask(read(*instruction.guard));
      active &= instruction.isGuardNegated ? ~holds : holds;
      if (!active)
        continue;
    }
    instruction.action(*this);
    counts[path.pc].executed += !path.wait.kind;
  }
  if (path.wait.kind)
    --path.pc;
  if (path.lanes)
    parked.push_back(path);
  return !path.wait.kind || path.pc != first;
}

bool Warp::run() {
  for (Path &waiting : parked)
    waiting.wait = {};
  bool hasAdvanced = false;
  for (unsigned jumps = 0;
       jumps < kJumpsPerSlice && !block.fault && resumeLowestPath(); ++jumps) {
    hasAdvanced |= runPath();
    ++block.jumps;
  }
  return hasAdvanced;
}

void Warp::jump(LaneMask lanes, uint32_t target) {
  path.lanes &= ~lanes;
  parked.push_back({target, lanes});
  isInterrupted = true;
}

void Warp::exit() {
  path.lanes &= ~active;
  live &= ~active;
  isInterrupted = true;
}

void Warp::suspend(Wait wait) {
  path.wait = wait;
  isInterrupted = true;
}

bool Warp::gather(LaneMask lanes) {
  LaneMask missing = lanes & live & ~path.lanes;
  if (missing)
    suspend({Wait::Lanes, missing});
  else if (lanes & live & ~active)
    fail({"lanes ", toHex(lanes & live & ~active),
          " must take part, but their guard is false"});
  return !isInterrupted;
}

bool Warp::gatherMembers(Register members) {
  LaneMask all = 0;
  for (unsigned lane : EachLane(active)) {
    all |= read(members)[lane];
    if (!hasLane(read(members)[lane], lane))
      fail(lane, {"the thread is not in its own member mask"});
  }
  return gather(all);
}

bool Warp::gatherFullWarp() {
  if (live != kAllLanes)
    fail({"all 32 lanes must take part, but only ", toHex(live), " are alive"});
  return gather();
}

void Warp::fail(unsigned lane, Message message) {
  block.fail({"thread ", getThread(lane), ", ", block.locate(path.pc), ": ",
              join(message)});
  isInterrupted = true;
}

void Warp::release(Clock &into) {
  clock.ordered[index] = block.time++;
  into.join(clock);
}

void Warp::deliverResults(uint64_t pending) {
  asyncRegisters.wait(pending, file.data(), block.kernel.asyncRows);
}

void Warp::blend(Row &row, const Row &values) const {
  for (unsigned lane : EachLane(active))
    row[lane] = values[lane];
}

} // namespace bquant::sim
