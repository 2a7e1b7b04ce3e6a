//===- BQuantPasses.td - The stages of the pipeline --------*- tablegen -*-===//

#ifndef BQUANT_PASSES_TD
#define BQUANT_PASSES_TD

include "mlir/Pass/PassBase.td"

def TargetOption : Option<"target", "target", "std::string", "",
    "The GPU, such as sm_90; by default the module's bquant.target, or sm_90">;

def SpecializeShapesPass : Pass<"bquant-specialize-shapes", "::mlir::ModuleOp"> {
  let summary = "Fixes named dynamic sizes at compile time";
  let description = [{
    Gives each dimension that `bquant.dims` calls `NAME` the static size `VALUE`,
    and refines the types of the bquant ops and results that follow from it.
    Other ops see the old types through `tensor.cast`. It is an error if no
    function has that name, or if it is static with another value.

    ```sh
    quant-opt --bquant-specialize-shapes=shape=M=4096,K=7168
    ```
  }];
  let options = [
    ListOption<"shape", "shape", "std::string", "Sizes, each as NAME=VALUE">];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def ConvertBQuantToLinalgPass : Pass<"convert-bquant-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Writes each product as a contraction of decoded operands";
  let description = [{
    Stage 2. A `bquant.matmul` becomes a `linalg.generic` that sums in f32 over
    K, and keeps the op's attributes. Its quantized operands come through
    `bquant.dequantize`, and `bquant.gather` or `bquant.repeat` picks their
    matrices. Scales, bias and narrowing become an elementwise `linalg.generic`,
    like any epilogue, and `mix` a second reduction. `linalg.softmax` is
    decomposed, and equal ops are merged. No result changes.

    ```mlir
    %d = bquant.dequantize %w : !bquant.tensor<64x256, q4_K> to tensor<64x256xf32>
    %y = linalg.generic {
        indexing_maps = [affine_map<(n, m, k) -> (n, k)>,
                         affine_map<(n, m, k) -> (m, k)>,
                         affine_map<(n, m, k) -> (n, m)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%x, %d : tensor<?x256xf32>, tensor<64x256xf32>)
        outs(%zeros : tensor<?x64xf32>) { ... }
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def SelectSchedulePass : Pass<"bquant-select-schedule", "::mlir::ModuleOp"> {
  let summary = "Chooses tiles, stages and instructions for each product";
  let description = [{
    Stage 3. Completes the `bquant.schedule` of each contraction, keeping what
    is already set, and records the target as the module's `bquant.target`.
    Contractions that share a kernel get the same schedule. A schedule decides
    the order of the sums, and so the last bits of a result.

    A product with the unit attribute `bquant.batch_invariant` is scheduled as
    if `batch-invariant` were set. Any other product that has no schedule takes
    those that the `tuning` file has for it.
  }];
  let options = [TargetOption,
    Option<"batchInvariant", "batch-invariant", "bool", "false",
           "Give each of 1 to 16 columns the bits that it would get alone">,
    Option<"tuning", "tuning", "std::string", "", "A file of quant-tune">];
}

def BuildKernelsPass : Pass<"bquant-build-kernels", "::mlir::ModuleOp"> {
  let summary = "Turns each function into GPU kernels and a launcher";
  let description = [{
    Stage 4. Expects the schedules and the target of `bquant-select-schedule`.
    Splits a function into kernels, as [Products](../products.md) describes, and
    puts them into a `gpu.module` of its own. Kernels see memory as
    `memref<?xi8>` and sizes as `i64`.

    The function itself becomes a launcher. It takes the dynamic sizes that
    `bquant.sizes` names, the SM count, the workspace and the buffers that
    `bquant.buffers` describes. It asserts what the sizes must satisfy, launches
    the kernels, and returns the bytes of workspace that it uses.
  }];
}

def ConvertBQuantToNVVMPass : Pass<"convert-bquant-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers kernels to the llvm and nvvm dialects";
  let description = [{
    Stage 5. Lowers the contents of each `gpu.module` for the module's
    `bquant.target`, and leaves the launchers as they are. An instruction that
    the target lacks is an error.
  }];
}

#endif // BQUANT_PASSES_TD
