//===- Simulator.cpp - Loads modules and launches their kernels -----------===//

#include "bquant/Sim/Simulator.h"

#include "Instructions/Decode.h"
#include "Machine/Block.h"

namespace bquant::sim {

struct DecodedModule {
  std::string text;
  ModuleSyntax syntax;
  /// The module's global and constant variables.
  std::vector<std::vector<uint8_t>> storage;
  std::vector<Range> variables;
  std::vector<Kernel> kernels;
};

static void allocateVariables(DecodedModule &module) {
  for (const Variable &variable : module.syntax.variables) {
    if (variable.space != Space::Global && variable.space != Space::Const)
      continue;
    // The address gets the declared alignment and no more.
    uint64_t alignment = variable.alignment;
    uint8_t *data =
        module.storage.emplace_back(variable.bytes + 2 * alignment).data();
    data += (alignment - reinterpret_cast<uintptr_t>(data)) % (2 * alignment);
    std::ranges::copy(variable.initializer, data);
    module.variables.push_back({std::string(variable.name), data,
                                variable.bytes,
                                variable.space == Space::Const});
  }
}

Module::Module(std::unique_ptr<DecodedModule> decoded)
    : decoded(std::move(decoded)) {}

Module::~Module() = default;

std::unique_ptr<Module> Module::load(std::string_view ptx, std::string &error) {
  error.clear();
  auto module = std::make_unique<DecodedModule>();
  module->text = ptx;
  module->syntax = parseModule(module->text, error);
  if (!error.empty())
    return nullptr;
  allocateVariables(*module);
  for (const KernelSyntax &kernel : module->syntax.kernels) {
    module->kernels.push_back(
        decodeKernel(module->syntax, kernel, module->variables, error));
    if (!error.empty())
      return nullptr;
  }
  return std::unique_ptr<Module>(new Module(std::move(module)));
}

/// The shared memory that one block can have.
static uint64_t getSharedLimit(const Architecture &target) {
  constexpr uint64_t kKiB = 1024;
  if (target.version == 80 || target.version == 87)
    return 163 * kKiB;
  return target.version >= 90 && target.version < 120 ? 227 * kKiB : 99 * kKiB;
}

/// Why the driver would refuse the launch.
static std::optional<std::string> findRefusal(const Kernel &kernel,
                                              const Architecture &target,
                                              const LaunchConfig &config) {
  const KernelSyntax &syntax = *kernel.syntax;
  if (config.parameters.size() != kernel.parameters.size())
    return join({"takes ", kernel.parameters.size(), " parameters, but got ",
                 config.parameters.size()});
  if (config.blocks < 1 || config.blocks > INT32_MAX)
    return join({"cannot run on ", config.blocks, " blocks"});
  if (config.threads < 1 || config.threads > syntax.maxThreads)
    return join({"takes 1 to ", syntax.maxThreads, " threads, but got ",
                 config.threads});
  if (syntax.requiredThreads && config.threads != *syntax.requiredThreads)
    return join({"takes ", *syntax.requiredThreads, " threads, but got ",
                 config.threads});
  uint64_t shared =
      kernel.dynamicSharedStart - kSharedStart + config.dynamicSharedBytes;
  if (shared > getSharedLimit(target))
    return join({"needs ", shared, " bytes of shared memory, but ", target.name,
                 " has ", getSharedLimit(target)});
  return std::nullopt;
}

std::optional<std::string> Module::launch(const LaunchConfig &config) {
  auto kernel = std::ranges::find_if(decoded->kernels, [&](const Kernel &k) {
    return k.syntax->name == config.kernel;
  });
  if (kernel == decoded->kernels.end())
    return join({"the module has no kernel '", config.kernel, "'"});
  if (auto refusal = findRefusal(*kernel, decoded->syntax.target, config))
    return join({"kernel '", config.kernel, "' ", *refusal});

  std::vector<Range> ranges = config.ranges;
  ranges.insert(ranges.end(), decoded->variables.begin(),
                decoded->variables.end());
  Block block(*kernel, config, std::move(ranges));
  for (uint32_t index = 0; index < config.blocks && !block.fault; ++index)
    block.run(index);

  const std::vector<Statement> &statements = kernel->syntax->statements;
  for (size_t pc = 0; pc < statements.size(); ++pc) {
    if (!block.counts[pc].executed)
      continue;
    OpcodeCount &total = statistics[std::string(statements[pc].opcode)];
    total.executed += block.counts[pc].executed;
    total.wavefronts += block.counts[pc].wavefronts;
  }
  return block.fault;
}

} // namespace bquant::sim
