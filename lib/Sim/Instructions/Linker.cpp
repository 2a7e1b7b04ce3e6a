//===- Linker.cpp - Gives a kernel's names their places -------------------===//

#include "Instructions/Linker.h"

#include <algorithm>

namespace bquant::sim {

static bool mentions(const KernelSyntax &kernel, std::string_view name) {
  for (const Statement &statement : kernel.statements)
    for (const Operand &operand : statement.operands)
      if (operand.kind == Operand::Name && operand.name == name)
        return true;
  return false;
}

Linker::Linker(const ModuleSyntax &module, const std::vector<Range> &globals,
               Kernel &kernel)
    : target(module.target), kernel(kernel),
      sinkRow(kernel.syntax->registerRows) {
  kernel.registerRows = sinkRow + 2;
  for (const Range &range : globals)
    addresses[range.name] = reinterpret_cast<uintptr_t>(range.data);

  for (const Variable &variable : kernel.syntax->variables) {
    if (variable.space == Space::Shared)
      place(variable, kernel.dynamicSharedStart);
    if (variable.space == Space::Local)
      place(variable, kernel.localBytes);
    if (variable.space != Space::Param)
      continue;
    place(variable, kernel.parameterBytes);
    kernel.parameters.push_back(
        {static_cast<uint32_t>(addresses[variable.name]),
         static_cast<uint32_t>(std::min<uint64_t>(variable.bytes, 8))});
  }

  // External arrays have no size, and so all start after the others.
  for (bool isExternal : {false, true})
    for (const Variable &variable : module.variables)
      if (variable.space == Space::Shared &&
          variable.isExternal == isExternal &&
          mentions(*kernel.syntax, variable.name))
        place(variable, kernel.dynamicSharedStart);
}

void Linker::place(const Variable &variable, uint64_t &end) {
  end += -end % variable.alignment;
  addresses[variable.name] = end;
  if (!variable.isExternal)
    end += variable.bytes;
}

std::optional<uint64_t> Linker::findVariable(std::string_view name) const {
  auto found = addresses.find(name);
  if (found == addresses.end())
    return std::nullopt;
  return found->second;
}

const Label *Linker::findLabel(std::string_view name, uint32_t scope) const {
  for (;; scope = kernel.syntax->scopes[scope].parent) {
    for (const auto &[known, label] : kernel.syntax->scopes[scope].labels)
      if (known == name)
        return &label;
    if (scope == 0)
      return nullptr;
  }
}

uint32_t Linker::addPreset(Preset::Kind kind, uint32_t constant) {
  kernel.presets.push_back({kernel.registerRows, kind, constant});
  return kernel.registerRows++;
}

std::optional<Register> Linker::findSpecialRegister(std::string_view name) {
  static constexpr std::pair<std::string_view, Preset::Kind> kVarying[] = {
      {"%tid.x", Preset::Thread},
      {"%laneid", Preset::Lane},
      {"%warpid", Preset::WarpIndex},
      {"%ntid.x", Preset::Threads},
      {"%ctaid.x", Preset::BlockIndex},
      {"%nctaid.x", Preset::Blocks},
      {"%dynamic_smem_size", Preset::DynamicSharedBytes},
      {"%lanemask_lt", Preset::LanesBelow}};
  // Grids and blocks have one dimension.
  static constexpr std::pair<std::string_view, uint32_t> kFixed[] = {
      {"%tid.y", 0},    {"%tid.z", 0},    {"%ctaid.y", 0},
      {"%ctaid.z", 0},  {"%ntid.y", 1},   {"%ntid.z", 1},
      {"%nctaid.y", 1}, {"%nctaid.z", 1}, {"WARP_SZ", 32}};
  for (auto [known, kind] : kVarying)
    if (known == name)
      return Register{addPreset(kind, 0)};
  for (auto [known, value] : kFixed)
    if (known == name)
      return getConstant(value, /*isWide=*/false);
  return std::nullopt;
}

Register Linker::getConstant(uint64_t value, bool isWide) {
  auto [entry, isNew] = constants.try_emplace({value, isWide});
  if (isNew) {
    entry->second = {addPreset(Preset::Constant, value), isWide};
    if (isWide)
      addPreset(Preset::Constant, value >> 32);
  }
  return entry->second;
}

} // namespace bquant::sim
