//===- StepsTest.cpp - A wrong step does not pass -------------------------===//

#include "bquant/Runner/Steps.h"
#include "bquant/Pipeline/ToolContext.h"
#include "bquant/Runner/Cpu.h"

#include "mlir/Parser/Parser.h"

#include <gmock/gmock.h>

using namespace bquant;
using llvm::cantFail;
using testing::HasSubstr;

static constexpr llvm::StringLiteral kChain = R"mlir(
  !w = !bquant.tensor<256x256, q8_0>
  !x = tensor<32x256xf32>
  func.func @f(%up: !w, %down: !w, %x: !x) -> !x {
    %h = bquant.matmul %up, %x : !w, !x -> !x
    %q = bquant.quantize %h : !x to !bquant.tensor<32x256, q8>
    %y = bquant.matmul %down, %q : !w, !bquant.tensor<32x256, q8> -> !x
    return %y : !x
  })mlir";

/// Verifies the simulator's run of the chain, in which one code of the weights
/// at position `faulty` is misread. The probe has the fault too if it
/// `persists`.
static Verdict verifyWithFault(std::optional<size_t> faulty, bool persists) {
  ToolContext tool;
  auto module = mlir::parseSourceString<mlir::ModuleOp>(kChain, &tool.context);
  auto simulate = [&](mlir::ModuleOp source, const Operands &operands) {
    Operands seen = operands;
    if (faulty) {
      Operand &weights = seen.buffers[*faulty];
      cantFail(weights.allocate());
      weights.assign(operands.buffers[*faulty]);
      *weights.getAddress(100 * weights.getRowLength() + 7) ^= 0x40;
    }
    Program program = compileForGpu(source, {}).value_or(Program());
    std::string problem;
    Operands results =
        cantFail(runInSimulator(*sim::Module::load(program.ptx, problem),
                                program.functions.at(0), seen, /*smCount=*/2));
    if (faulty)
      results.buffers[*faulty] = operands.buffers[*faulty];
    return results;
  };
  HostProgram host =
      compileForHost(*module, {}, HostMode::Plain).value_or(HostProgram());
  Operands results = simulate(
      *module,
      cantFail(bindOperands(*module, host.program.functions.at(0), {})));
  if (!persists)
    faulty.reset();
  return cantFail(verifySteps(*module, {.function = "f"}, results,
                              {false, "from end to end"},
                              getDefaultTolerance(*module, "f"), simulate));
}

TEST(Steps, ARightChainPasses) {
  EXPECT_TRUE(verifyWithFault(std::nullopt, /*persists=*/true).passed);
}

TEST(Steps, AWrongCodeFailsItsOwnStep) {
  for (auto [faulty, step] :
       {std::pair(0, "step 1 (line 5)"), {1, "result0"}}) {
    Verdict verdict = verifyWithFault(faulty, /*persists=*/true);
    EXPECT_FALSE(verdict.passed);
    EXPECT_THAT(verdict.summary, HasSubstr(step));
  }
}

TEST(Steps, AProbeThatGivesOtherBitsProvesNothing) {
  Verdict verdict = verifyWithFault(0, /*persists=*/false);
  EXPECT_FALSE(verdict.passed);
  EXPECT_EQ(verdict.summary, "from end to end");
}
