//===- TextBuilder.h - Writes a function as MLIR text -----------*- C++ -*-===//

#ifndef BQUANT_LLAMA_TEXTBUILDER_H
#define BQUANT_LLAMA_TEXTBUILDER_H

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bquant::llama {

using Sizes = std::vector<int64_t>;
/// A size that the call gives. In a first dimension it is N, the columns.
inline constexpr int64_t kDynamic = -1;

std::string listSizes(const Sizes &sizes, const char *separator);

struct Tensor {
  std::string getType() const;
  /// Its name, a colon and its type.
  std::string describe() const { return name + " : " + getType(); }
  /// A type like its own.
  Tensor resized(Sizes other) const {
    return {"", std::move(other), element, isQuantized};
  }

  std::string name;
  Sizes sizes;
  /// Or the format.
  std::string element = "f32";
  bool isQuantized = false;
};

class Body;

/// An f32 in the body of a `linalg.generic`.
struct Scalar {
  /// Such as "math.exp".
  Scalar apply(const char *op) const;
  /// As exactly as ggml-cuda, which is compiled with fast math.
  Scalar approximate(const char *op) const;
  Scalar apply(const char *op, const Scalar &other) const;
  Scalar apply(const char *op, double other) const;

  Body *body;
  std::string name;
};

template <typename T>
Scalar operator+(const Scalar &lhs, const T &rhs) {
  return lhs.apply("arith.addf", rhs);
}
template <typename T>
Scalar operator-(const Scalar &lhs, const T &rhs) {
  return lhs.apply("arith.subf", rhs);
}
template <typename T>
Scalar operator*(const Scalar &lhs, const T &rhs) {
  return lhs.apply("arith.mulf", rhs);
}
template <typename T>
Scalar operator/(const Scalar &lhs, const T &rhs) {
  return lhs.apply("arith.divf", rhs);
}

class Body {
public:
  /// Adds an op, given by all that follows its `=`.
  Scalar add(const std::string &op);
  /// `ifEqual` where the i32 `index` is the trip of `loop`, else `otherwise`.
  Scalar selectAt(int loop, const std::string &index, const Scalar &ifEqual,
                  const Scalar &otherwise);

  std::string text;

private:
  unsigned count = 0;
};

class TextBuilder {
public:
  /// An input of a `linalg.generic`, whose loops are d0, d1 and so on.
  struct Input {
    Tensor tensor;
    /// Such as "d0, 0, d2"; by default the first loops.
    std::string indices;
  };
  /// Gets the inputs' elements, and then that of the result so far.
  using Formula = std::function<Scalar(const std::vector<Scalar> &)>;

  /// `size` names its dynamic dimension. `strides` are empty if it has no gaps.
  Tensor addArgument(Tensor type, const std::string &size,
                     const Sizes &strides);
  void addResult(const Tensor &value, const Sizes &strides);
  /// `op` is all from after the `=` to before the type of the result.
  Tensor add(const std::string &op, Tensor type);
  Tensor addConstant(const std::vector<double> &values);

  /// Both keep the first dimension.
  Tensor reshape(const Tensor &value, const Sizes &sizes);
  Tensor sliceRows(const Tensor &value, int64_t first, int64_t count);
  Tensor map(const Sizes &sizes, const std::vector<Input> &inputs,
             const Formula &formula);
  /// The loop after the result's starts from zeros.
  Tensor reduce(const Sizes &sizes, const std::vector<Input> &inputs,
                const Formula &formula);
  Tensor createEmpty(const Sizes &sizes);
  /// The values and the ids.
  std::pair<Tensor, Tensor> findTop(const Tensor &value, int64_t count);

  std::string print(const std::string &name, bool holdsSuccessor) const;

private:
  std::string listIndices(const Sizes &sizes) const;
  Tensor addGeneric(const Tensor &init, bool reduces,
                    const std::vector<Input> &inputs, const Formula &formula);

  std::string arguments, resultTypes, body, columns;
  std::vector<Tensor> results;
  unsigned count = 0;
};

} // namespace bquant::llama

#endif // BQUANT_LLAMA_TEXTBUILDER_H
