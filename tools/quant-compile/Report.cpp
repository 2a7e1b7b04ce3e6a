//===- Report.cpp - What each kernel needs and moves ----------------------===//

#include "Report.h"

#include "bquant/Runtime/Elements.h"
#include "bquant/Target/NVPTX/Ptx.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace bquant {

static std::string describe(const Size &size, const Function &function) {
  using Kind = Size::Kind;
  if (size.getKind() == Kind::Constant)
    return itostr(size.getValue());
  if (size.getKind() == Kind::Symbol)
    return function.sizes[size.getValue()];
  if (size.getKind() == Kind::SmCount)
    return "SMs";
  // From `Kind::Add` on.
  static constexpr std::array kForms = {
      "({0} + {1})",   "({0} - {1})",  "({0} * {1})",
      "({0} / {1})",   "({0} % {1})",  "min({0}, {1})",
      "max({0}, {1})", "({0} == {1})", "({0} <= {1})"};
  return formatv(
      kForms[to_underlying(size.getKind()) - to_underlying(Kind::Add)],
      describe(size.getLhs(), function), describe(size.getRhs(), function));
}

/// Such as "16384 * N"; the gaps of a strided buffer do not count.
static std::string describeBytes(const Buffer &buffer,
                                 const Function &function) {
  Size constant = getElementBytes(buffer.type);
  std::string factors;
  for (const Size &size : buffer.shape) {
    if (size.getConstant())
      constant = constant * size;
    else
      factors += " * " + describe(size, function);
  }
  return describe(constant, function) + factors;
}

/// `blocks` without the factors that say whether the kernel runs at all.
static Size dropConditions(const Size &blocks) {
  auto isCondition = [](const Size &size) {
    return size.getKind() == Size::Kind::AtMost;
  };
  if (blocks.getKind() != Size::Kind::Mul)
    return isCondition(blocks) ? 1 : blocks;
  return dropConditions(blocks.getLhs()) * dropConditions(blocks.getRhs());
}

static std::string describeColumns(const Launch &launch) {
  if (launch.lastColumn == 0)
    return itostr(launch.firstColumn) + " or more";
  if (launch.lastColumn == launch.firstColumn)
    return itostr(launch.firstColumn);
  return formatv("{0} to {1}", launch.firstColumn, launch.lastColumn);
}

static void describeKernel(const Launch &launch, const Function &function,
                           const KernelResources *resources, raw_ostream &os) {
  auto line = [&](StringRef name, const Twine &value) {
    os << formatv("  {0,-14} {1}\n", name, value.str());
  };
  if (!launch.source.empty())
    line("source", launch.source);
  if (launch.firstColumn != 0)
    line("columns", describeColumns(launch));
  // Nobody would read the formula of a divided wave.
  constexpr size_t kLongestFormula = 200;
  std::string blocks = describe(dropConditions(launch.blocks), function);
  line("grid", blocks.size() > kLongestFormula ? "follows the sizes and the SMs"
                                               : blocks + " blocks");
  if (!launch.schedule.empty())
    line("schedule", launch.schedule);
  line("threads", Twine(launch.threads));
  if (resources)
    line("registers", Twine(resources->registers));
  line("shared memory", Twine(launch.sharedBytes) + " bytes");
  if (resources)
    line("spills", Twine(resources->spilledBytes) + " bytes");
  for (const LaunchArgument &argument : launch.arguments) {
    if (argument.kind != LaunchArgument::Kind::Buffer)
      continue;
    const Buffer &buffer = function.buffers[argument.value.getValue()];
    line(buffer.isResult ? "writes" : "reads",
         describeBytes(buffer, function) + " bytes of " + buffer.name);
  }
}

Expected<std::string> describeKernels(const Program &program) {
  // For Vulkan, only the driver knows the registers.
  const Target &target = cantFail(lookupTarget(program.target));
  Expected<Cubin> cubin =
      target.vulkan ? Cubin() : assemble(program.ptx, target);
  if (!cubin)
    return cubin.takeError();
  std::string text;
  raw_string_ostream os(text);
  for (const Function &function : program.functions) {
    for (const Launch &launch : function.launches) {
      os << launch.kernel << " on " << program.target << '\n';
      describeKernel(launch, function,
                     target.vulkan ? nullptr : &cubin->resources[launch.kernel],
                     os);
    }
  }
  return text;
}

} // namespace bquant
