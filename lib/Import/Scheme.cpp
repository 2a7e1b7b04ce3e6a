//===- Scheme.cpp - Files of schemes --------------------------------------===//

#include "bquant/Import/Scheme.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/YAMLTraits.h"

using namespace llvm;
using namespace bquant;

static constexpr StringLiteral kBuiltinFiles[] = {
#include "bquant/Import/Schemes.inc"
};

namespace {
struct SchemeFile {
  Names methods;
  std::vector<Scheme> schemes;
};
} // namespace

LLVM_YAML_IS_SEQUENCE_VECTOR(Scheme)
LLVM_YAML_IS_SEQUENCE_VECTOR(SchemeStep)

template <>
struct yaml::ScalarEnumerationTraits<SchemeStep::Reading> {
  static void enumeration(IO &io, SchemeStep::Reading &reading) {
    io.enumCase(reading, "settings", SchemeStep::Reading::Settings);
    io.enumCase(reading, "table", SchemeStep::Reading::Table);
    io.enumCase(reading, "float", SchemeStep::Reading::Float);
  }
};

template <>
struct yaml::ScalarEnumerationTraits<Scheme::KMajor> {
  static void enumeration(IO &io, Scheme::KMajor &rule) {
    io.enumCase(rule, "by_shapes", Scheme::KMajor::ByShapes);
    io.enumCase(rule, "by_model", Scheme::KMajor::ByModel);
  }
};

/// A key that is not mapped for the step's kind is refused as unknown.
template <>
struct yaml::MappingTraits<SchemeStep> {
  static void mapping(IO &io, SchemeStep &step) {
    auto is = [&](const char *key, auto &value) {
      io.mapOptional(key, value);
      return !value.empty();
    };
    io.mapOptional("if", step.condition);
    if (is("tensor", step.tensor)) {
      io.mapOptional("names", step.names);
      io.mapRequired("types", step.types);
      io.mapRequired("shape", step.shape);
      io.mapOptional("optional", step.isOptional);
      io.mapOptional("holds", step.holds);
      io.mapOptional("index", step.index);
      io.mapOptional("unsaturated", step.unsaturated);
      io.mapOptional("as", step.reading);
    } else if (is("setting", step.setting)) {
      if (!is("keys", step.keys))
        step.keys = {step.setting};
      io.mapOptional("values", step.values);
      io.mapOptional("default", step.fallback);
      io.mapOptional("as", step.reading);
    } else if (is("let", step.let)) {
      io.mapRequired("be", step.formula);
    } else if (is("require", step.require)) {
      io.mapRequired("else", step.complaint);
    } else if (is("scale", step.scale)) {
      io.mapOptional("divides", step.divides);
    } else {
      io.setError(
          "a step needs 'tensor', 'setting', 'let', 'require' or 'scale'");
    }
  }
};

template <>
struct yaml::MappingTraits<Scheme> {
  static void mapping(IO &io, Scheme &scheme) {
    io.mapRequired("name", scheme.name);
    io.mapRequired("codes", scheme.codes);
    io.mapOptional("k_major", scheme.kMajor);
    io.mapRequired("steps", scheme.steps);
    io.mapRequired("format", scheme.format);
    io.mapOptional("definition", scheme.definition);
    io.mapOptional("layouts", scheme.layouts);
  }
  static std::string validate(IO &, Scheme &scheme) {
    if (scheme.steps.empty() || scheme.steps.front().tensor.empty() ||
        !scheme.steps.front().names.empty())
      return "the first step is the 'tensor' of the codes, without 'names'";
    return "";
  }
};

template <>
struct yaml::MappingTraits<SchemeFile> {
  static void mapping(IO &io, SchemeFile &file) {
    io.mapOptional("methods", file.methods);
    io.mapRequired("schemes", file.schemes);
  }
};

static Error parse(MemoryBufferRef text, std::vector<Scheme> &schemes) {
  std::string message;
  auto keepFirst = [](const SMDiagnostic &diagnostic, void *first) {
    if (auto &kept = *static_cast<std::string *>(first); kept.empty())
      kept = "line " + std::to_string(diagnostic.getLineNo()) + ": " +
             diagnostic.getMessage().str();
  };
  SchemeFile file;
  yaml::Input input(text, nullptr, keepFirst, &message);
  input >> file;
  if (input.error() || file.schemes.empty())
    return createFileError(text.getBufferIdentifier(),
                           createStringError(message.empty()
                                                 ? "there are no 'schemes'"
                                                 : message));
  for (Scheme &scheme : file.schemes) {
    scheme.methods = file.methods;
    schemes.push_back(std::move(scheme));
  }
  return Error::success();
}

static void sortSuffixes(Names &suffixes) {
  std::erase(suffixes, "*");
  std::ranges::sort(suffixes, std::greater(), [](StringRef suffix) {
    return std::pair(suffix.size(), suffix);
  });
  suffixes.erase(unique(suffixes), suffixes.end());
}

Expected<Schemes> Schemes::read(ArrayRef<std::string> paths) {
  Schemes schemes;
  for (const std::string &path : paths) {
    auto file = MemoryBuffer::getFile(path);
    if (!file)
      return createFileError(path, file.getError());
    if (Error error = parse(**file, schemes.all))
      return error;
  }
  for (StringRef text : kBuiltinFiles)
    if (Error error = parse({text, "the built-in schemes"}, schemes.all))
      return error;
  for (const Scheme &scheme : schemes.all) {
    append_range(schemes.codeSuffixes, scheme.codes);
    for (const SchemeStep &step : scheme.steps)
      append_range(schemes.companionSuffixes,
                   concat<const std::string>(step.names, step.scale));
  }
  // Any layer may have these.
  append_values(schemes.companionSuffixes, "input_scale", "input_global_scale",
                "activation_scale", "pre_quant_scale", "bias");
  sortSuffixes(schemes.codeSuffixes);
  sortSuffixes(schemes.companionSuffixes);
  return schemes;
}
