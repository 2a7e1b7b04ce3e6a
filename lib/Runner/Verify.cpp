//===- Verify.cpp - Results against their reference -----------------------===//

#include "bquant/Runner/Verify.h"

#include "bquant/Dialect/BQuant/Analysis/Factors.h"
#include "bquant/Dialect/BQuant/IR/DispatchOps.h"
#include "bquant/Runner/Cpu.h"
#include "bquant/Runner/Npy.h"
#include "bquant/Runtime/Elements.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

using namespace llvm;

namespace bquant {

/// Fewer outputs may all cancel, so their terms give the scale of the error.
static constexpr int64_t kFewOutputs = 16;
static constexpr int64_t kPieceElements = 1 << 14;

Tolerance getDefaultTolerance(mlir::ModuleOp module, StringRef function) {
  double limit = 1e-10;
  auto allowFor = [&](mlir::Type type) {
    type = mlir::getElementTypeOrSelf(type);
    limit = std::max(limit, type.isBF16() ? 3e-5 : type.isF16() ? 1e-6 : 0);
  };
  mlir::Operation *source = module.lookupSymbol(function);
  (source ? source : module.getOperation())->walk([&](mlir::Operation *op) {
    for_each(op->getResultTypes(), allowFor);
    // Weights may be rounded to the type of their activations.
    if (auto matmul = dyn_cast<MatmulOp>(op))
      allowFor(matmul.getInput().getType());
    else if (auto product = dyn_cast<ProductOp>(op))
      allowFor(product.getInput().getType());
    else if (isContraction(op))
      for_each(op->getOperandTypes(), allowFor);
    if (auto quantize = dyn_cast<QuantizeOp>(op))
      allowFor(quantize.getInput().getType());
  });
  return {limit};
}

namespace {
/// Totals over some elements of a float result.
struct Comparison {
  int64_t compared = 0, outside = 0;
  double error = 0, norm = 0;
  /// By how much the worst element passes what it is allowed.
  double excess = -INFINITY;
  int64_t worst = 0;
  /// The first element that is not finite, on either side.
  std::optional<int64_t> broken;

  void add(const Comparison &later) {
    compared += later.compared;
    outside += later.outside;
    error += later.error;
    norm += later.norm;
    if (later.excess > excess)
      std::tie(excess, worst) = std::pair(later.excess, later.worst);
    broken = broken ? broken : later.broken;
  }
};
} // namespace

static bool isPoison(double value) {
  return std::bit_cast<int64_t>(value) == -1;
}

/// Whether `got` is the infinity that `want` is, or overflows to in `type`.
static bool isRightInfinity(double got, double want, ElementType type) {
  double largest = type == ElementType::F16    ? 65504
                   : type == ElementType::BF16 ? 0x1.fep127
                   : type == ElementType::F32  ? FLT_MAX
                                               : DBL_MAX;
  return std::isinf(got) && (got > 0 ? want : -want) > largest;
}

static Comparison compareFloats(const Array &actual, const Array &expected,
                                bool isSampled, const Tolerance &tolerance) {
  int64_t count = actual.getElementCount();
  double relative = tolerance.relative.value_or(0);
  double absolute = tolerance.absolute.value_or(0);
  std::vector<Comparison> pieces(divideCeil(count, kPieceElements));
  forEachPiece(count, kPieceElements, [&](int64_t begin, int64_t end) {
    Comparison &piece = pieces[begin / kPieceElements];
    std::vector<double> got(end - begin), want(end - begin);
    actual.read(begin, got);
    expected.read(begin, want);
    for (int64_t i = 0; i < end - begin; ++i) {
      bool isSkipped = isSampled && isPoison(want[i]);
      if (isRightInfinity(got[i], want[i], actual.type))
        got[i] = want[i] = 0;
      if (!std::isfinite(got[i]) || (!isSkipped && !std::isfinite(want[i]))) {
        piece.broken = begin + i;
        return;
      }
      if (isSkipped)
        continue;
      double miss = std::abs(got[i] - want[i]);
      double excess = miss - absolute - relative * std::abs(want[i]);
      piece.add(
          {1, excess > 0, miss * miss, want[i] * want[i], excess, begin + i});
    }
  });
  Comparison total;
  for (const Comparison &piece : pieces)
    total.add(piece);
  return total;
}

/// Such as "y[0, 17] = 1.5, expected 2".
static std::string describeElement(const Operand &actual, const Array &expected,
                                   int64_t index) {
  double got = 0, want = 0;
  actual.read(index, got);
  expected.read(index, want);
  Extents place = actual.shape;
  for (size_t dim = place.size(); dim--; index /= actual.shape[dim])
    place[dim] = index % actual.shape[dim];
  std::string text = formatv("{0}{1} = {2}", actual.buffer.name,
                             listSizes(place), format("%.9g", got));
  if (!isPoison(want))
    text += formatv(", expected {0}", format("%.9g", want));
  return text;
}

static Verdict judgeFloats(const Operand &actual, const Array &expected,
                           bool isSampled, std::optional<double> norm,
                           const Tolerance &tolerance) {
  Comparison total = compareFloats(actual, expected, isSampled, tolerance);
  if (total.broken)
    return {false,
            "not finite: " + describeElement(actual, expected, *total.broken)};
  int64_t count = actual.getElementCount();
  if (!total.compared)
    return {count == 0, actual.buffer.name + " has nothing to compare"};

  double error = total.error ? total.error / norm.value_or(total.norm) : 0;
  Verdict verdict{
      error <= tolerance.squaredError,
      formatv("error {0:e1} (limit {1:e1})", error, tolerance.squaredError),
      error};
  if (tolerance.relative || tolerance.absolute)
    verdict = {total.outside == 0,
               formatv("{0} outside the tolerance (error {1:e1})",
                       total.outside, error),
               error};
  verdict.summary +=
      formatv(" on {0} of {1} elements; worst {2}", total.compared, count,
              describeElement(actual, expected, total.worst));
  return verdict;
}

static Verdict judgeExactly(const Operand &actual, const Array &expected,
                            const Array &overZeros) {
  int64_t count = actual.getElementCount(), wrong = 0, first = 0;
  for (int64_t begin = 0; begin < count; begin += kPieceElements) {
    std::vector<double> got(std::min(kPieceElements, count - begin));
    std::vector<double> want(got.size()), again(got.size());
    actual.read(begin, got);
    expected.read(begin, want);
    overZeros.read(begin, again);
    for (size_t i = 0; i < got.size(); ++i)
      if (got[i] != want[i] && want[i] == again[i] && !wrong++)
        first = begin + static_cast<int64_t>(i);
  }
  if (!wrong)
    return {true, formatv("{0} is equal on all {1} elements",
                          actual.buffer.name, count)};
  return {false, formatv("{0} of {1} elements differ; first {2}", wrong, count,
                         describeElement(actual, expected, first))};
}

Verdict Reference::check(const Operands &results,
                         const Tolerance &tolerance) const {
  SmallVector<Verdict> parts = checkEach(results, tolerance);
  return {all_of(parts, std::mem_fn(&Verdict::passed)),
          join(map_range(parts, std::mem_fn(&Verdict::summary)), "; ")};
}

SmallVector<Verdict> Reference::checkEach(const Operands &results,
                                          const Tolerance &tolerance) const {
  SmallVector<Verdict> parts;
  for (const Expectation &expected : expectations) {
    const Operand &actual = results.buffers[expected.buffer];
    Verdict part =
        isFloat(actual.type)
            ? judgeFloats(actual, expected.values, expected.isSampled,
                          expected.norm, tolerance)
            : judgeExactly(actual, expected.values, expected.valuesOverZeros);
    parts.push_back(part);
  }
  return parts;
}

bool hasInfinity(const Operands &results) {
  return any_of(results.buffers, [](const Operand &result) {
    if (!result.buffer.isResult || !isFloat(result.type))
      return false;
    std::vector<double> values(result.getElementCount());
    result.read(0, values);
    return any_of(values, [](double value) { return std::isinf(value); });
  });
}

static double sumSquares(const Array &array) {
  std::vector<double> values(array.getElementCount());
  array.read(0, values);
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

Expected<Reference> Reference::compute(mlir::ModuleOp module,
                                       const CompileOptions &options,
                                       const HostProgram &host,
                                       const Operands &operands,
                                       int64_t samples) {
  Expected<Operands> values = runOnHost(host, operands, samples);
  if (!values)
    return values.takeError();
  Reference reference;
  std::optional<Operands> overZeros, termNorms;
  for (auto [position, result] : enumerate(values->buffers)) {
    if (!result.buffer.isResult)
      continue;
    Expectation &expected = reference.expectations.emplace_back(
        Expectation{static_cast<unsigned>(position), result, {}, samples > 0});
    int64_t count = result.getElementCount();
    if (!isFloat(result.type)) {
      if (!overZeros)
        if (Error error = runOnHost(host, operands, samples, /*fill=*/0)
                              .moveInto(overZeros))
          return error;
      expected.valuesOverZeros = overZeros->buffers[position];
    } else if (count && count < kFewOutputs) {
      if (!termNorms) {
        auto program = compileForHost(module, options, HostMode::TermNorm);
        if (failed(program))
          return createStringError("cannot compile the reference");
        if (Error error = runOnHost(*program, operands).moveInto(termNorms))
          return error;
      }
      // An epilogue may turn the norm of the terms into anything.
      if (double norm = sumSquares(termNorms->buffers[position]);
          std::isfinite(norm))
        expected.norm = std::fmax(norm, sumSquares(result));
    }
  }
  return reference;
}

Expected<Reference> Reference::read(ArrayRef<std::string> paths,
                                    const Operands &operands) {
  Reference reference;
  for (auto [position, result] : enumerate(operands.buffers)) {
    if (!result.buffer.isResult || paths.empty())
      continue;
    const std::string &path = paths.consume_front();
    Expected<Array> values = readNpy(path);
    if (!values)
      return values.takeError();
    if (Error error = result.checkData(*values, "'" + path + "'"))
      return error;
    reference.expectations.push_back(
        {static_cast<unsigned>(position), *values, *values});
  }
  if (!paths.empty())
    return createStringError("no result is left for '" + paths.front() + "'");
  return reference;
}

} // namespace bquant
