//===- Host.cpp - From host kernels to machine code -----------------------===//

#include "bquant/Target/Host/Host.h"

#include "bquant/Conversion/KernelToLLVM/KernelToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace bquant {

static constexpr StringLiteral kPipeline =
    "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm,simple-loop-unswitch),early-cse,simplifycfg)";

namespace {

/// Gives a kernel the signature of `HostCode::Kernel`.
struct KernelLowering : OpConversionPattern<func::FuncOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(func::FuncOp kernel, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = kernel.getLoc();
    Type pointer = LLVM::LLVMPointerType::get(getContext());
    Type i64 = rewriter.getI64Type();
    auto function = LLVM::LLVMFuncOp::create(
        rewriter, loc, kernel.getName(),
        LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(getContext()),
                                    {pointer, i64, i64}));
    Block *entry = function.addEntryBlock(rewriter);
    FailureOr<Block *> body =
        rewriter.convertRegionTypes(&kernel.getBody(), *getTypeConverter());
    if (failed(body))
      return failure();
    rewriter.setInsertionPointToStart(entry);
    SmallVector<Value> values;
    for (BlockArgument parameter : (*body)->getArguments().drop_back(2)) {
      Value slot = LLVM::GEPOp::create(
          rewriter, loc, pointer, i64, entry->getArgument(0),
          ArrayRef<LLVM::GEPArg>(
              static_cast<int32_t>(parameter.getArgNumber())));
      values.push_back(
          LLVM::LoadOp::create(rewriter, loc, parameter.getType(), slot));
    }
    llvm::append_range(values, entry->getArguments().drop_front());
    LLVM::BrOp::create(rewriter, loc, values, *body);
    rewriter.inlineRegionBefore(kernel.getBody(), function.getBody(),
                                function.end());
    rewriter.eraseOp(kernel);
    return success();
  }
};

} // namespace

static void addHostPatterns(LLVMTypeConverter &converter,
                            RewritePatternSet &patterns) {
  patterns.add<KernelLowering>(converter, patterns.getContext(), /*benefit=*/2);
  populateFuncToLLVMConversionPatterns(converter, patterns);
}

/// Code that rounds to bf16 calls `name`, which older C runtimes lack.
static void defineRoundingToBf16(llvm::Module &module, StringRef name,
                                 llvm::Type *source) {
  llvm::IRBuilder<> b(module.getContext());
  auto *function = llvm::Function::Create(
      llvm::FunctionType::get(b.getBFloatTy(), source, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, name, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", function));
  llvm::Value *value = b.CreateFPTrunc(function->getArg(0), b.getFloatTy());
  llvm::Value *bits = b.CreateBitCast(value, b.getInt32Ty());
  llvm::Value *odd = b.CreateAnd(b.CreateLShr(bits, 16), 1);
  llvm::Value *rounded =
      b.CreateLShr(b.CreateAdd(b.CreateAdd(bits, odd), b.getInt32(0x7FFF)), 16);
  llvm::Value *result = b.CreateSelect(b.CreateFCmpUNO(value, value),
                                       b.getInt32(0x7FFF), rounded);
  b.CreateRet(
      b.CreateBitCast(b.CreateTrunc(result, b.getInt16Ty()), b.getBFloatTy()));
}

static llvm::Expected<HostCode> compile(llvm::orc::ThreadSafeModule owned,
                                        ArrayRef<std::string> names) {
  [[maybe_unused]] static const bool initialized =
      !llvm::InitializeNativeTarget() &&
      !llvm::InitializeNativeTargetAsmPrinter();
  auto host = llvm::orc::JITTargetMachineBuilder::detectHost();
  if (!host)
    return host.takeError();
  // These would round to bf16 by an instruction that flushes subnormals.
  if (host->getTargetTriple().isX86())
    host->addFeatures({"-avx512bf16", "-avxneconvert"});
  host->getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  auto machine = host->createTargetMachine();
  if (!machine)
    return machine.takeError();
  owned.withModuleDo([&](llvm::Module &module) {
    module.setTargetTriple((*machine)->getTargetTriple());
    module.setDataLayout((*machine)->createDataLayout());
    optimize(module, **machine, kPipeline);
    llvm::LLVMContext &context = module.getContext();
    defineRoundingToBf16(module, "__truncsfbf2",
                         llvm::Type::getFloatTy(context));
    defineRoundingToBf16(module, "__truncdfbf2",
                         llvm::Type::getDoubleTy(context));
  });

  auto jit =
      llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(*host).create();
  if (!jit)
    return jit.takeError();
  if (llvm::Error error = (*jit)->addIRModule(std::move(owned)))
    return error;
  HostCode code;
  for (const std::string &name : names) {
    auto address = (*jit)->lookup(name);
    if (!address)
      return address.takeError();
    code.kernels[name] = address->toPtr<HostCode::Kernel>();
  }
  code.owner = std::move(*jit);
  return code;
}

FailureOr<HostCode> compileHostKernels(ModuleOp module) {
  module.getContext()->getOrLoadDialect<LLVM::LLVMDialect>();
  module.getContext()->getOrLoadDialect("cf");
  std::vector<std::string> names;
  for (auto kernel : module.getOps<func::FuncOp>())
    names.push_back(kernel.getName().str());
  callMathLibrary(module, Machine::Host);
  if (failed(convertToLlvm(module, Machine::Host, addHostPatterns)))
    return failure();
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> translated =
      translateModuleToLLVMIR(module, *context, "bquant");
  if (!translated)
    return failure();
  llvm::Expected<HostCode> code =
      compile({std::move(translated), std::move(context)}, names);
  if (!code)
    return emitError(module.getLoc(), "cannot compile for this CPU: ")
           << toString(code.takeError());
  return std::move(*code);
}

} // namespace bquant
