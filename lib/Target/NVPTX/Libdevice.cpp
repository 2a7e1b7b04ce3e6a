//===- Libdevice.cpp - NVIDIA's math library, inlined ---------------------===//

#include "Toolkit.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace bquant {

/// That of the CUDA which has our ptxas, else the build's.
static Expected<std::unique_ptr<MemoryBuffer>> openLibdevice() {
  SmallString<128> path;
  if (std::optional<std::string> ptxas = expectedToOptional(findPtxas());
      ptxas && !sys::fs::real_path(*ptxas, path)) {
    sys::path::remove_filename(path);
    sys::path::append(path, "../nvvm/libdevice/libdevice.10.bc");
  }
  auto file = MemoryBuffer::getFile(sys::fs::exists(path) ? path.str()
                                                          : BQUANT_LIBDEVICE);
  if (!file)
    return createStringError("cannot find libdevice, which math functions "
                             "need; set CUDA_HOME to a CUDA Toolkit");
  return std::move(*file);
}

/// The library asks how it is compiled: exactly, and keeping subnormals.
static void answerQueries(Module &module, const Target &target) {
  Function *query = module.getFunction("__nvvm_reflect");
  if (!query)
    return;
  for (User *user : make_early_inc_range(query->users())) {
    auto *call = cast<CallInst>(user);
    StringRef key;
    getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), key);
    unsigned answer = key == "__CUDA_ARCH"             ? 10 * target.capability
                      : key.starts_with("__CUDA_PREC") ? 1
                                                       : 0;
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

Error inlineLibdevice(Module &module, TargetMachine &machine,
                      const Target &target, StringRef prefix) {
  if (none_of(module, [](const Function &function) {
        return function.getName().starts_with("__nv_");
      }))
    return Error::success();
  auto file = openLibdevice();
  if (!file)
    return file.takeError();
  auto library = getLazyBitcodeModule(**file, module.getContext());
  if (!library)
    return createFileError((*file)->getBufferIdentifier(), library.takeError());
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());

  SmallPtrSet<const GlobalValue *, 16> own;
  for (const GlobalValue &value : module.global_values())
    if (!value.isDeclaration())
      own.insert(&value);
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded))
    return createStringError("cannot link libdevice");
  answerQueries(module, target);
  for (Function &function : module)
    if (!function.isDeclaration() && !own.contains(&function)) {
      function.setLinkage(GlobalValue::InternalLinkage);
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
      for (User *user : function.users())
        if (auto *call = dyn_cast<CallInst>(user))
          call->removeFnAttr(Attribute::NoInline);
    }
  // The PTX of several modules ends up in one file.
  for (GlobalVariable &table : module.globals())
    if (!own.contains(&table) && !table.getName().starts_with("llvm."))
      table.setName(prefix + table.getName());
  optimize(module, machine, "always-inline,globaldce,function(sroa)");
  return Error::success();
}

} // namespace bquant
