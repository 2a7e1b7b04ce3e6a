//===- Ptx.cpp - From NVVM to PTX -----------------------------------------===//

#include "bquant/Target/NVPTX/Ptx.h"

#include "Toolkit.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Pass.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace bquant {

/// Kernels arrive unrolled and vectorized as their schedule says, and ptxas
/// optimizes again, so this only cleans up.
static constexpr StringLiteral kPipeline =
    "function(nvvm-intr-range,early-cse,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),"
    "early-cse<memssa>,adce,simplifycfg),globaldce";

static const llvm::Target &initializeNvptx(const Triple &triple) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();

  std::string error;
  return *TargetRegistry::lookupTarget(triple, error);
}

namespace {
/// The back end offers 32-bit shared addresses only by a process-wide flag, but
/// it reads their width from its data layout.
struct LayoutAccess : TargetMachine {
  static void set(TargetMachine &machine, StringRef layout) {
    const_cast<DataLayout &>(machine.*&LayoutAccess::DL) = DataLayout(layout);
  }
};

/// The back end's passes but its vectorizer, which may widen a load past the
/// end of an operand.
struct CodePasses : legacy::PassManager {
  void add(Pass *pass) override {
    if (pass->getPassName() == "GPU Load and Store Vectorizer")
      delete pass;
    else
      legacy::PassManager::add(pass);
  }
};
} // namespace

static std::unique_ptr<TargetMachine> createMachine(const Target &target) {
  static const Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target &nvptx = initializeNvptx(triple);
  TargetOptions options;
  options.AllowFPOpFusion = FPOpFusion::Strict;
  std::unique_ptr<TargetMachine> machine(nvptx.createTargetMachine(
      triple, getChip(target), "+ptx" + std::to_string(target.ptxVersion),
      options, std::nullopt));
  LayoutAccess::set(*machine, triple.computeDataLayout("shortptr"));
  return machine;
}

/// MLIR cannot say that inline PTX is pure, or that a warp runs it together.
static void describeInlinePtx(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->isInlineAsm())
      continue;
    call->setDoesNotThrow();
    if (cast<InlineAsm>(call->getCalledOperand())->hasSideEffects()) {
      call->setConvergent();
    } else {
      call->setDoesNotAccessMemory();
      call->addFnAttr(Attribute::WillReturn);
    }
  }
}

/// Has stores of one or two bytes read a 16-bit register. Given a wider one
/// that float arithmetic wrote, ptxas stores the number, converted, and not its
/// low bits.
static void narrowStoredRegisters(Function &function) {
  for (Instruction &instruction : instructions(function)) {
    auto *store = dyn_cast<StoreInst>(&instruction);
    Type *type = store ? store->getValueOperand()->getType() : nullptr;
    if (!type || !type->isIntegerTy() || type->getIntegerBitWidth() > 16)
      continue;
    IRBuilder<> builder(store);
    Type *half = builder.getInt16Ty();
    Value *narrow =
        builder.CreateCall(InlineAsm::get(FunctionType::get(half, half, false),
                                          "", "=h,0", /*hasSideEffects=*/false),
                           builder.CreateZExt(store->getValueOperand(), half));
    store->setOperand(0, builder.CreateTrunc(narrow, type));
  }
}

/// Keeps ptxas from unrolling loops beyond what the schedule chose.
static void forbidUnrolling(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder())
    loop->setLoopAlreadyUnrolled();
}

FailureOr<std::string> emitPtx(mlir::Operation *gpuModule,
                               const Target &target) {
  if (failed(checkCapabilities(gpuModule, target)))
    return failure();
  LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<Module> module =
      mlir::translateModuleToLLVMIR(gpuModule, context, "bquant");
  if (!module)
    return failure();
  std::unique_ptr<TargetMachine> machine = createMachine(target);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());

  if (Error error =
          inlineLibdevice(*module, *machine, target,
                          mlir::SymbolTable::getSymbolName(gpuModule)))
    return mlir::emitError(gpuModule->getLoc(), toString(std::move(error)));
  for (Function &function : *module)
    describeInlinePtx(function);
  optimize(*module, *machine, kPipeline);
  for (Function &function : *module)
    if (!function.isDeclaration()) {
      narrowStoredRegisters(function);
      forbidUnrolling(function);
    }

  SmallString<0> ptx;
  raw_svector_ostream stream(ptx);
  CodePasses passes;
  machine->addPassesToEmitFile(passes, stream, nullptr,
                               CodeGenFileType::AssemblyFile);
  passes.run(*module);
  return std::string(ptx);
}

} // namespace bquant
