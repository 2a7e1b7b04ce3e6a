//===- HostTest.cpp - Kernels compiled for this CPU -----------------------===//

#include "bquant/Target/Host/Host.h"

#include "bquant/Conversion/GpuToNVVM/GpuToNVVM.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <gtest/gtest.h>

using namespace bquant;
using namespace mlir;

/// Applies `body`, which makes %y from %x, to each of `values`.
template <typename T>
static std::vector<T> evaluate(StringRef body, std::vector<T> values) {
  std::string source = llvm::formatv(R"mlir(
    func.func @kernel(%data: memref<?xi8>, %stride: i64, %begin: i64, %end: i64) {{
      %one = arith.constant 1 : i64
      scf.for %item = %begin to %end step %one : i64 {{
        %offset = arith.muli %item, %stride : i64
        %index = arith.index_cast %offset : i64 to index
        %in = vector.load %data[%index] : memref<?xi8>, vector<{0}xi8>
        %xs = vector.bitcast %in : vector<{0}xi8> to vector<1xf{1}>
        %x = vector.extract %xs[0] : f{1} from vector<1xf{1}>
        {2}
        %ys = vector.from_elements %y : vector<1xf{1}>
        %out = vector.bitcast %ys : vector<1xf{1}> to vector<{0}xi8>
        vector.store %out, %data[%index] : memref<?xi8>, vector<{0}xi8>
      }
      return
    })mlir",
                                     sizeof(T), 8 * sizeof(T), body);
  DialectRegistry registry;
  registerKernelDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = parseSourceString<ModuleOp>(source, &context);
  HostCode code = compileHostKernels(*module).value_or(HostCode());
  HostCode::Kernel kernel = code.kernels.lookup("kernel");
  EXPECT_NE(kernel, nullptr);
  uint64_t arguments[] = {reinterpret_cast<uintptr_t>(values.data()),
                          sizeof(T)};
  if (kernel)
    kernel(arguments, 0, std::ssize(values));
  return values;
}

template <typename T>
static void expectNear(StringRef op, double (*oracle)(double),
                       const std::vector<T> &inputs, double tolerance) {
  std::string body =
      llvm::formatv("%y = math.{0} %x : f{1}", op, 8 * sizeof(T));
  for (auto [x, y] : llvm::zip_equal(inputs, evaluate(body, inputs)))
    EXPECT_NEAR(y, oracle(x), tolerance * std::abs(oracle(x)))
        << body << " at " << x;
}

TEST(Host, FloatsUseTheLibrary) {
  std::vector<float> positive = {1e-6F, 0.01F, 0.3F, 0.9F, 2.5F, 7, 30, 80};
  std::vector<float> any = positive;
  for (float value : positive)
    any.push_back(-value);
  expectNear("exp", std::exp, any, 5e-7);
  expectNear("tanh", std::tanh, any, 5e-7);
  expectNear("erf", std::erf, any, 5e-7);
  expectNear("log", std::log, positive, 5e-7);
  expectNear(
      "rsqrt", [](double x) { return 1 / std::sqrt(x); }, positive, 5e-7);
}

TEST(Host, DoublesUseTheLibrary) {
  expectNear<double>("exp", std::exp, {-3, 0.1, 200}, 1e-15);
  expectNear<double>("erf", std::erf, {-3, 0.1, 2}, 1e-15);
}

TEST(Host, RoundsToBf16ToNearestEven) {
  EXPECT_EQ(evaluate<float>("%b = arith.truncf %x : f32 to bf16\n"
                            "%y = arith.extf %b : bf16 to f32",
                            {0x1.01p0F, 0x1.03p0F, 0x1.0101p0F, 0x1p-130F}),
            (std::vector<float>{1, 0x1.04p0F, 0x1.02p0F, 0x1p-130F}));
}
