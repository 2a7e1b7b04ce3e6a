//===- CachedCompiler.cpp - Compiles nothing twice ------------------------===//

#include "bquant/Pipeline/CachedCompiler.h"

#include "bquant/Cache/Programs.h"
#include "bquant/Target/NVPTX/Ptx.h"
#include "mlir/IR/Threading.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace bquant {

/// Drops the entries that were read longest ago, beyond 4 GiB.
static void prune(const DiskCache &cache) {
  llvm::pruneCache(cache.getFolder().string(),
                   {.Expiration = {}, .MaxSizeBytes = uint64_t{4} << 30});
}

static std::string getKey(ModuleOp module, const CompileOptions &options) {
  const auto &[target, shape, function, batchInvariant, tuning, wantsCubin,
               instrument] = options;
  std::string key;
  llvm::raw_string_ostream os(key);
  os << describeToolkit() << '\n'
     << target << ' ' << llvm::join(shape, ",") << ' ' << batchInvariant
     << wantsCubin << '\n';
  // Locations reach no kernel, and edits elsewhere in the file change them.
  module.print(os);
  if (auto file = llvm::MemoryBuffer::getFile(tuning))
    os << "\ntuned by\n" << (*file)->getBuffer();
  else
    os << tuning;
  return key;
}

CachedCompiler::CachedCompiler(MLIRContext *context)
    : watcher(context, [this](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() == DiagnosticSeverity::Warning)
          hasWarned = true;
        return failure();
      }) {}

CachedCompiler::~CachedCompiler() {
  if (hasWarned || fresh.empty())
    return;
  // A cache that cannot be written costs only time.
  for (auto &[key, program] : fresh)
    if (storeProgram(cache, key, std::move(program)))
      return;
  prune(cache);
}

FailureOr<Program> CachedCompiler::compile(ModuleOp module,
                                           const CompileOptions &options) {
  if (options.instrument)
    return compileForGpu(module, options);
  OwningOpRef<ModuleOp> own = isolateFunction(module, options.function);
  if (!own)
    return failure();
  std::string key = getKey(*own, options);
  if (std::optional<Program> known = loadProgram(cache, key))
    return std::move(*known);
  FailureOr<Program> program = compileForGpu(*own, options);
  std::scoped_lock guard(lock);
  if (succeeded(program))
    fresh.emplace_back(key, *program);
  return program;
}

llvm::Error fillCache(MLIRContext *context, StringRef text, StringRef target,
                      raw_ostream &progress) {
  DiskCache cache;
  if (cache.getFolder().empty())
    return llvm::createStringError("there is no cache; set BQUANT_CACHE_DIR");
  SmallVector<StringRef> pieces;
  text.split(pieces, kModuleSeparator, /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  std::mutex lock;
  size_t done = 0;
  std::string problem;
  auto fill = [&](StringRef piece) -> std::string {
    std::string key = getTextKey(target, piece);
    if (cache.load(key))
      return "";
    // The parser reads up to a null.
    auto module = parseSourceString<ModuleOp>(piece.str(), context);
    FailureOr<Program> program;
    if (module)
      program =
          compileForGpu(*module, {.target = target.str(), .wantsCubin = true});
    if (failed(program))
      return "a module does not compile";
    if (std::error_code error = storeProgram(cache, key, std::move(*program)))
      return "cannot write to the cache '" + cache.getFolder().string() +
             "': " + error.message();
    return "";
  };
  // Threads may share a context, but not load dialects into it.
  context->loadAllAvailableDialects();
  parallelForEach(context, pieces, [&](StringRef piece) {
    std::string own = fill(piece);
    std::scoped_lock guard(lock);
    if (problem.empty())
      problem = own;
    progress << '[' << ++done << '/' << pieces.size() << "]\n";
  });
  prune(cache);
  return problem.empty() ? llvm::Error::success()
                         : llvm::createStringError(problem);
}

} // namespace bquant
