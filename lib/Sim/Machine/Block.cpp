//===- Block.cpp - Runs the blocks of a launch, one at a time -------------===//

#include "Machine/Block.h"

#include <cctype>
#include <cstring>

namespace bquant::sim {

/// A block that jumps more often than this is taken to loop forever.
static constexpr uint64_t kMaxJumps = uint64_t{1} << 26;
/// How often tests of mbarriers time out in vain before that is a deadlock.
static constexpr unsigned kMaxTimeouts = 64;

static unsigned countWarps(const LaunchConfig &config) {
  return (config.threads + kLanes - 1) / kLanes;
}

Block::Block(const Kernel &kernel, const LaunchConfig &config,
             std::vector<Range> ranges)
    : kernel(kernel), config(config), global(std::move(ranges)),
      shared(kernel.dynamicSharedStart - kSharedStart +
                 config.dynamicSharedBytes,
             countWarps(config)),
      parameters(kernel.parameterBytes), counts(kernel.code.size()) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    std::memcpy(&parameters[kernel.parameters[i].offset], &config.parameters[i],
                kernel.parameters[i].bytes);
  warps.reserve(countWarps(config));
  for (unsigned warp = 0; warp < countWarps(config); ++warp)
    warps.emplace_back(*this, warp);
}

void Block::run(uint32_t blockIndex) {
  index = blockIndex;
  static_cast<BlockState &>(*this) = {};
  copies.resize(config.threads);
  shared.reset();
  local.assign(kernel.localBytes * config.threads, kPoisonByte);
  for (Warp &warp : warps)
    warp.start();
  schedule();
  checkNothingIsLeft();
}

void Block::schedule() {
  unsigned timeouts = 0;
  while (!fault && countLiveWarps()) {
    Time before = time;
    bool hasAdvanced = false;
    for (Warp &warp : warps)
      hasAdvanced |= warp.run();
    hasAdvanced |= time != before;
    if (time != before)
      timeouts = 0;
    // When all are stuck, one that polls may have something else to do.
    for (Warp &warp : warps)
      warp.mayTimeOut = !hasAdvanced;
    if (!fault && !hasAdvanced && ++timeouts > kMaxTimeouts)
      reportDeadlock();
    if (jumps > kMaxJumps)
      fail({"still running after ", kMaxJumps, " jumps: an endless loop, or a ",
            "wait for a later block"});
  }
}

unsigned Block::countLiveWarps() const {
  return std::ranges::count_if(
      warps, [](const Warp &warp) { return warp.getLiveLanes() != 0; });
}

void Block::fail(Message message) {
  if (!fault)
    fault = join({"kernel '", kernel.syntax->name, "', block ", index, ", ",
                  join(message)});
}

std::string Block::locate(uint32_t pc) const {
  constexpr size_t kMaxLength = 120;
  const Statement &statement = kernel.syntax->statements[pc];
  std::string text;
  for (char c : statement.text) {
    if (!std::isspace(static_cast<unsigned char>(c)))
      text += c;
    else if (!text.ends_with(' '))
      text += ' ';
  }
  if (text.size() > kMaxLength)
    text.replace(kMaxLength, std::string::npos, "...");
  return join({"PTX line ", statement.line, " (`", text, "`)"});
}

std::string Block::describe(Wait wait) const {
  if (wait.kind == Wait::Lanes)
    return join({"lanes ", toHex(wait.subject), " of its warp"});
  if (wait.kind == Wait::Phase)
    return join({"the mbarrier at offset ", wait.subject - kSharedStart,
                 ", which ", mbarriers.at(wait.subject).describe()});
  const NamedBarrier &barrier = barriers[wait.subject];
  return join({"barrier ", wait.subject, ", which has ", barrier.arrived,
               " of ", barrier.expected ? barrier.expected : countLiveWarps(),
               " warps"});
}

void Block::reportDeadlock() {
  std::string waits;
  std::string last;
  for (const Warp &warp : warps) {
    for (const Path &path : warp.getPaths()) {
      std::string wait =
          join({" waits at ", locate(path.pc), " for ", describe(path.wait)});
      waits += join({"\n  thread ", warp.getThread(getFirstLane(path.lanes)),
                     wait == last ? " does too" : wait});
      last = wait;
    }
  }
  fail({"deadlock:", waits});
}

void Block::checkNothingIsLeft() {
  auto failInFlight = [&](uint32_t pc) {
    fail({"missing wait: the copy of ", locate(pc),
          " is still in flight at the block's exit"});
  };
  for (const CopyQueue &queue : copies)
    if (std::optional<uint32_t> pc = queue.findUnfinished())
      return failInFlight(*pc);
  if (!bulkCopies.empty())
    failInFlight(bulkCopies.begin()->second);
  if (tensor.isAllocated())
    fail({"tensor memory is still allocated at the block's exit"});
  for (const Warp &warp : warps)
    if (!warp.asyncRegisters.isEmpty())
      fail({"missing wait: warp ", warp.index,
            " exits while a tensor-core instruction is writing its registers"});
}

} // namespace bquant::sim
