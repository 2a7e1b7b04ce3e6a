//===- Scheme.h - Which tensors mean which format ---------------*- C++ -*-===//
//
// A scheme is data: steps that find a layer's tensors and settings and bind
// variables, then templates for its format. docs/schemes.md has the language.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_IMPORT_SCHEME_H
#define BQUANT_IMPORT_SCHEME_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace bquant {

using Names = std::vector<std::string>;

/// It has one of `tensor`, `setting`, `let`, `require` and `scale`, and the
/// fields that go with that.
struct SchemeStep {
  enum class Reading : uint8_t { Default, Settings, Table, Float };

  std::string condition;
  Reading reading = Reading::Default;

  /// Without `names`, the codes.
  std::string tensor, shape, holds, index, unsaturated;
  Names names, types;
  bool isOptional = false;

  std::string setting, fallback;
  Names keys, values;

  std::string let, formula;
  std::string require, complaint;

  Names scale;
  bool divides = false;
};

struct Scheme {
  /// What tells that its matrices are stored with K before M.
  enum class KMajor : uint8_t { Never, ByShapes, ByModel };

  std::string name;
  /// The values of `quant_method` that it goes with; empty for any.
  Names methods;
  /// How the name of the codes ends; "*" for none of any scheme's ways.
  Names codes;
  KMajor kMajor = KMajor::Never;
  std::vector<SchemeStep> steps;
  std::string format, definition, layouts;
};

class Schemes {
public:
  /// Those of the files, then the built-in ones. Errors name the file.
  static llvm::Expected<Schemes> read(llvm::ArrayRef<std::string> paths);

  std::vector<Scheme> all;
  /// How the names of codes and of their companions end, the longest first.
  Names codeSuffixes, companionSuffixes;
};

} // namespace bquant

#endif // BQUANT_IMPORT_SCHEME_H
