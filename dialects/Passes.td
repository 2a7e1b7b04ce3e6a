//===- Passes.td - The passes of the pipeline --------------*- tablegen -*-===//
//
// The examples are excerpts of test/Docs/Inputs/passes.mlir on its way through
// the pipeline, and a test checks that.
//
//===----------------------------------------------------------------------===//

#ifndef BQUANT_PASSES_TD
#define BQUANT_PASSES_TD

include "mlir/Pass/PassBase.td"

class FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

// What `Emitter` and its kin write.
defvar kernelDialects = [
  "::bquant::BQuantGpuDialect", "::bquant::tile::TileDialect", "::mlir::arith::ArithDialect",
  "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
  "::mlir::nvgpu::NVGPUDialect", "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect",
  "::mlir::vector::VectorDialect"];

defvar tensorDialects = [
  "::bquant::BQuantDialect", "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
  "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];

class TensorPass<string name> : FunctionPass<name> {
  let dependentDialects = tensorDialects;
}

class KernelPass<string name> : FunctionPass<name> {
  let dependentDialects = kernelDialects;
}

def SpecializeShapesPass : Pass<"bquant-specialize-shapes", "::mlir::ModuleOp"> {
  let summary = "Fixes named dynamic sizes at compile time";
  let description = [{
    Gives each dimension that `bquant.dims` calls `NAME` the static size `VALUE`,
    and refines the types of the bquant ops and results that follow from it.
    Other ops see the old types through `tensor.cast`. It is an error if no
    function has that name, or if it is static with another value. With
    `--bquant-specialize-shapes=shape=N=8`:

    ```mlir
    // Before
    func.func @layer(%w: ..., %x: tensor<?x4096xf32> {bquant.dims = ["N", ""]}) -> tensor<?x4096xf32>
    ```

    ```mlir
    // After
    func.func @layer(%w: ..., %x: tensor<8x4096xf32> {bquant.dims = ["N", ""]}) -> tensor<8x4096xf32>
    ```
  }];
  let options = [
    ListOption<"shape", "shape", "std::string", "Sizes, each as NAME=VALUE">];
  let dependentDialects = tensorDialects;
}

def InlineCallsPass : Pass<"bquant-inline-calls", "::mlir::ModuleOp"> {
  let summary = "Replaces each call by the body of its callee";
  let description = [{
    A private function that is called is a helper, and goes. All others stay, and are
    compiled. Recursion, and a call of a function without a body, are errors.

    ```mlir
    // Before
    func.func @root(%x: tensor<64xf32>) -> tensor<64xf32> {
      %y = call @helper(%x) ...
    ```

    ```mlir
    // After
    func.func @root(%x: tensor<64xf32>) -> tensor<64xf32> {
      %y = math.sqrt %x : tensor<64xf32>
    ```
  }];
}

def NormalizeContractionsPass : TensorPass<"bquant-normalize-contractions"> {
  let summary = "Rewrites anyone's matrix products into one form";
  let description = [{
    Each contraction that [can be a product](../linalg.md) becomes a `linalg.generic`
    that sums in f32, from zero, along the rows of dequantized weights. Transposes
    and casts of the weights go away, and the accumulator is added afterwards.
    Other contractions stay as they are.

    ```mlir
    // Before
    %y = linalg.matvec ins(%w, %x : tensor<64x256xf32>, tensor<256xf32>) outs(%r : tensor<64xf32>)
    ```

    ```mlir
    // After
    %blocks = bquant.bitcast %w : tensor<64x256xf32> to !bquant.tensor<64x256, f32>
    %column = tensor.expand_shape %x ... into tensor<1x256xf32>
    %rows = bquant.dequantize %blocks ...
    %sums = linalg.generic {..., iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%column, %rows : ...) outs(%zeros : tensor<1x64xf32>) ...
    %flat = tensor.collapse_shape %sums ...
    %y = linalg.generic ... ins(%flat : tensor<64xf32>) outs(%r : tensor<64xf32>) { ... arith.addf ... }
    ```
  }];
}

def ExpandMatmulsPass : TensorPass<"bquant-expand-matmuls"> {
  let summary = "Writes each bquant.matmul as a contraction of decoded operands";
  let description = [{
    The contraction has the form that `bquant-normalize-contractions` gives, and
    keeps the op's attributes. `bquant.gather` or `bquant.repeat` picks the
    matrices. Scales, bias and narrowing become an elementwise `linalg.generic`,
    like any epilogue, and `mix` a second reduction. `linalg.softmax` is
    decomposed, and equal ops are merged. No result changes.

    ```mlir
    // Before
    %y = bquant.matmul %w, %q : !bquant.tensor<4096x4096, q4_K>, !bquant.tensor<8x4096, q8> -> ...
    ```

    ```mlir
    // After
    %rows = bquant.dequantize %w : !bquant.tensor<4096x4096, q4_K> to tensor<4096x4096xf32>
    %columns = bquant.dequantize %q : !bquant.tensor<8x4096, q8> to tensor<8x4096xf32>
    ...
    %y = linalg.generic {..., iterator_types = ["parallel", "parallel", "reduction"]}
        ins(%columns, %rows : ...) outs(%zeros : tensor<8x4096xf32>) { ... }
    ```
  }];
}

def FormDispatchesPass : TensorPass<"bquant-form-dispatches"> {
  let summary = "Groups the ops that share a kernel";
  let description = [{
    Decides what is fused, as [Products](../products.md) describes. Afterwards every
    tensor that reaches memory is the result of a `bquant.product` or a
    `bquant.map`. A contraction that ends up in a map draws a warning, with the
    reason. An op that no kernel can compute is an error.

    ```mlir
    // Before
    %q = bquant.quantize %x ...
    %sums = linalg.generic {... "reduction"]} ...
    %y = math.tanh ...
    ```

    ```mlir
    // After
    %y = bquant.product %w : !bquant.tensor<4096x4096, q4_K> -> tensor<8x4096xf32>
    prologue {
      %q = bquant.quantize %x ...
      bquant.yield %q : !bquant.tensor<8x4096, q8>
    } epilogue {
    ^bb0(%sums: tensor<8x4096xf32>):
      ... math.tanh ...
    }
    ```
  }];
}

def InlineDispatchesPass : TensorPass<"bquant-inline-dispatches"> {
  let summary = "Turns dispatches back into linalg";
  let description = [{
    Undoes `bquant-form-dispatches`, and keeps the schedules. The host device and the
    reference use it to run text that has dispatches. It leaves launchers alone.

    ```mlir
    // Before
    %y = bquant.product %w : !bquant.tensor<4096x4096, q4_K> -> tensor<8x4096xf32>
    prologue {
      %q = bquant.quantize %x ...
      bquant.yield %q : !bquant.tensor<8x4096, q8>
    } epilogue {
    ^bb0(%sums: tensor<8x4096xf32>):
      ... math.tanh ...
    }
    ```

    ```mlir
    // After
    %q = bquant.quantize %x ...
    %rows = bquant.dequantize %w ...
    %sums = linalg.generic {... "reduction"]} ...
    %y = math.tanh ...
    ```
  }];
}

def ChooseSchedulesPass : Pass<"bquant-choose-schedules", "::mlir::ModuleOp"> {
  let summary = "Chooses tiles, stages and instructions for each product";
  let description = [{
    Completes the `bquant.schedule` of each product, keeping what is already set,
    and records the target as the module's `bquant.target`. With dynamic columns
    there is a schedule for each range. A schedule decides the order of the sums,
    and so the last bits of a result.

    A product with the unit attribute `bquant.batch_invariant` is scheduled as
    if `batch-invariant` were set. Any other product that has no schedule takes
    those that the `tuning` file has for it.

    ```mlir
    // Before
    %y = bquant.product %w : !bquant.tensor<4096x4096, q4_K>
    ```

    ```mlir
    // After
    %y = bquant.product %w {bquant.schedule = #bquant.schedule<max_columns = 8, engine = mma_int8,
        copy = bulk, packing = streamed, ...>} : !bquant.tensor<4096x4096, q4_K>
    ```
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "The GPU, such as sm_90; by default the module's bquant.target, or sm_90">,
    Option<"batchInvariant", "batch-invariant", "bool", "false",
           "Give each of 1 to 16 columns the bits that it would get alone">,
    Option<"tuning", "tuning", "std::string", "", "A file of quant-tune">];
  let dependentDialects = ["::bquant::tile::TileDialect"];
}

def ExpandVariantsPass : FunctionPass<"bquant-expand-variants"> {
  let summary = "Lists the kernels that each schedule of a product needs";
  let description = [{
    Each schedule is checked again, and becomes a `bquant_tile.variant` that names its
    kernels. It warns if the weights must be decoded one element at a time.

    ```mlir
    // Before
    %y = bquant.product %w {bquant.schedule = #bquant.schedule<... packing = streamed, ...>} ...
    ```

    ```mlir
    // After
    %y = bquant.product %w : ... kernels {
      bquant_tile.variant from 1 #bquant.schedule<... packing = streamed, ...> {
        bquant_tile.pack
        bquant_tile.multiply
      }
    }
    ```
  }];
  let dependentDialects = ["::bquant::tile::TileDialect"];
}

def AssignBuffersPass : FunctionPass<"bquant-assign-buffers"> {
  let summary = "Makes a function a launcher, with its tensors in buffers";
  let description = [{
    A *launcher* takes the dynamic sizes that `bquant.sizes` names, the SM count, the
    workspace, and the buffers that `bquant.buffers` describes. It asserts what the
    sizes must satisfy, and returns the bytes of workspace that it uses. Tensors
    between dispatches, and what a variant's kernels hand on, are in the workspace.

    ```mlir
    // Before
    func.func @layer(%w: !bquant.tensor<4096x4096, q4_K>, ...) -> tensor<8x4096xf32> {
      %y = bquant.product %w : ...
    ```

    ```mlir
    // After
    func.func @layer(%sms: index, %workspace: memref<?xi8>, %w_bytes: memref<?xi8>, ...) -> index
        attributes {bquant.buffers = [...], bquant.sizes = []} {
      %w = bquant.view %w_bytes : memref<?xi8> to !bquant.tensor<4096x4096, q4_K>
      ...
      %packed = memref.view %workspace[%c0][%bytes] : memref<?xi8> to memref<?xi8>
      bquant.product %w into(%y_bytes : memref<?xi8>) ...
        bquant_tile.variant from 1 packed(%packed) ...
      return %bytes : index
    ```
  }];
  let dependentDialects = tensorDialects # [
    "::bquant::tile::TileDialect", "::mlir::memref::MemRefDialect"];
}

def DistributePass : KernelPass<"bquant-distribute"> {
  let summary = "Divides a product among blocks, roles and warps";
  let description = [{
    Replaces `bquant_tile.multiply` by a `gpu.launch` of [tile ops](bquant_tile.md): the
    rings, and each role's loops over jobs, tiles, chunks and slices.

    ```mlir
    // Before
    bquant_tile.multiply
    ```

    ```mlir
    // After
    gpu.launch ... function(@product) { ...
      %ring = bquant_tile.ring ...
      bquant_tile.roles ... {
        bquant_tile.role "multiply" warps 8 { ... bquant_tile.slice ... }
        bquant_tile.role "copy weights" warps 3 { ... bquant_tile.fill ... }
        bquant_tile.role "copy activations" warps 1 { ... bquant_tile.stream ... }
    ```
  }];
}

def BoxOperandsPass : TensorPass<"bquant-box-operands"> {
  let summary = "Passes scalars and masks as buffers";
  let description = [{
    A scalar argument or result becomes a tensor of rank 0, so a captured graph can be
    replayed with another value. An `i1` becomes an `i8`, which is true unless it is
    zero, and an `index` an `i64`.

    ```mlir
    // Before
    func.func @scaled(%x: tensor<64xf32>, %factor: f32)
    ```

    ```mlir
    // After
    func.func @scaled(%x: tensor<64xf32>, %box: tensor<f32>) ...
      %factor = tensor.extract %box[] : tensor<f32>
    ```
  }];
}

def MergeLaunchesPass : KernelPass<"bquant-merge-launches"> {
  let summary = "Makes one kernel of the products that share the card";
  let description = [{
    Where the variants of a team have each a `share`, their kernels of one kind become
    one launch, and each takes a run of its blocks. The team's launches then stand in
    the launcher itself.

    ```mlir
    // Before
    bquant.product beside ...
      bquant_tile.variant from 1 share ...
        gpu.launch ...
    ```

    ```mlir
    // After
    gpu.launch ... function(@product) { ...
      ... bquant.follows = "max_columns = 1, ... beside max_columns = 1, ...
    ```
  }];
}

def LowerMapsPass : KernelPass<"bquant-lower-maps"> {
  let summary = "Makes a kernel of each bquant.map";
  let description = [{
    Each thread computes an element or a block, through all ops of the body. Where
    that has reductions along rows, a block takes whole rows, and its threads first
    compute those together in shared memory. The maps of a team get one launch.

    ```mlir
    // Before
    bquant.map into(%y_bytes : memref<?xi8>) {
      %y = math.sqrt %x : tensor<64xf32>
    ```

    ```mlir
    // After
    gpu.launch ... function(@map) { ...
      scf.if %inside { ...
        %bytes = vector.load %x_bytes[%offset] ...
        %root = math.sqrt %element : f32
        ... vector.store ...
    ```
  }];
}

def LowerHelpersPass : KernelPass<"bquant-lower-helpers"> {
  let summary = "Writes the small kernels around a product's own";
  let description = [{
    Replaces `pack`, `group_slots` and `add_parts` by launches.

    ```mlir
    // Before
    bquant_tile.pack
    ```

    ```mlir
    // After
    gpu.launch ... function(@pack) { ...
      bquant_gpu.release_successor
      ... vector.load ... gpu.shuffle xor ... vector.store ...
    ```
  }];
}

def LowerJobsPass : KernelPass<"bquant-lower-jobs"> {
  let summary = "Works out which rows of which jobs fall to a block";
  let description = [{
    `for_jobs` becomes an `scf.for`, or no loop if there is only one job, around a
    `bquant_tile.assignment` that is computed from the block's index.

    ```mlir
    // Before
    bquant_tile.for_jobs ... {
    ^bb0(%job: !bquant_tile.job, ...):
      %first_row, %end_row, %first_chunk, %end_chunk = bquant_tile.extent %job
    ```

    ```mlir
    // After
    %block = gpu.block_id x
    ...
    %job = bquant_tile.assignment ... rows %first_row to %end_row chunks %first_chunk to %end_chunk
    ```
  }];
}

def LowerTransfersPass : KernelPass<"bquant-lower-transfers"> {
  let summary = "Writes the copies to shared memory";
  let description = [{
    Lowers `fill`, `stream`, `load_constants` and `load_activations`, to bulk copies or
    to `nvgpu.device_async_copy` as the schedule says. It follows `bquant-lower-jobs`.

    ```mlir
    // Before
    bquant_tile.fill %stage from %job[%row, %chunk]
    ```

    ```mlir
    // After
    %elected = bquant_gpu.elect
    scf.if %elected { ...
      bquant_gpu.copy_bulk once %w_bytes[%from], %shared[%to], %bytes signal %barrier : memref<?xi8>
    ```
  }];
}

def LowerSlicesPass : KernelPass<"bquant-lower-slices"> {
  let summary = "Has the engine decode, multiply and finish";
  let description = [{
    Splits sums into f32 values, and has the schedule's engine lower the ops on them.
    `finish` computes the product's epilogue. It follows `bquant-lower-jobs`.

    ```mlir
    // Before
    %next = bquant_tile.slice %stage[%i] of %job[%row, %chunk] by %x_stage into %sums
    ```

    ```mlir
    // After
    %bytes = vector.load %shared[%offset] ...
    %codes = arith.andi %word, %mask : i32
    ...
    %dots = nvgpu.mma.sync(%a, %b, %zeros) {mmaShape = [16, 8, 32]} ...
    %next = math.fma %dot, %scale, %sum : f32
    ```
  }];
}

def LowerRingsPass : KernelPass<"bquant-lower-rings"> {
  let summary = "Turns roles into branches, and rings into barriers";
  let description = [{
    All other tile ops inside the roles must be lowered first. A stage that bulk copies
    will refill gets a proxy fence after the wait.

    ```mlir
    // Before
    bquant_tile.role "copy weights" warps 3 { ...
      %stage = bquant_tile.acquire empty %ring[%position]
    ```

    ```mlir
    // After
    bquant_gpu.init_barrier %shared[%barrier], %arrivals
    ...
    gpu.barrier
    ...
    scf.if %is_copier { ...
      bquant_gpu.wait_phase %shared[%barrier], %parity : memref<?xi8, #gpu.address_space<workgroup>>
      bquant_gpu.fence_proxy
    ```
  }];
}

def OutlineKernelsPass : Pass<"bquant-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Moves a launcher's kernels into a gpu.module";
  let description = [{
    Kernels see memory as `memref<?xi8>` and sizes as `i64`, and equal sizes share a
    parameter. The launcher keeps only sizes, assertions and launches. In a function
    with `bquant.holds_successor`, a kernel that may be a call's last loses its
    `bquant_gpu.release_successor`, and ends with a fence.

    ```mlir
    // Before
    gpu.launch ... function(@map) { ... }
    ```

    ```mlir
    // After
    gpu.module @root__gpu {
      gpu.func @root__map(%x_bytes: memref<?xi8>, %y_bytes: memref<?xi8>) kernel ...
    }
    func.func @root(...) ... { ...
      gpu.launch_func @root__gpu::@root__map blocks in ...
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect"];
}

def ConvertBQuantToNVVMPass : Pass<"convert-bquant-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Lowers kernels to the llvm and nvvm dialects";
  let description = [{
    Lowers the contents of each `gpu.module` for the module's `bquant.target`, and
    leaves the launchers as they are. No earlier pass writes an op of these
    dialects. An instruction that the target lacks is an error.

    ```mlir
    // Before
    gpu.func @layer__product(...) kernel ...
      %dots = nvgpu.mma.sync(%a, %b, %zeros) ...
    ```

    ```mlir
    // After
    llvm.func @layer__product(...) attributes {... nvvm.kernel ...} { ...
      %dots = nvvm.mma.sync A[...] B[...] C[...] ...
    ```
  }];
}

def ConvertBQuantToSPIRVPass : Pass<"convert-bquant-to-spirv", "::mlir::ModuleOp"> {
  let summary = "Lowers kernels for Vulkan to the spirv dialect";
  let description = [{
    Takes the place of `convert-bquant-to-nvvm` for a [Vulkan target](../vulkan.md). Each
    kernel's body moves to a `spirv.module` beside it, and the empty `gpu.func` stays
    for its launch. Asynchronous copies pass through
    registers, and f16 and bf16 are computed in f32. An op that Vulkan lacks is an error.

    ```mlir
    // Before
    gpu.func @layer__product(...) kernel ...
      %dot = bquant_gpu.dot_bytes ...
    ```

    ```mlir
    // After
    spirv.func @layer__product() ...
      %dot = spirv.SDot ...
    ```
  }];
  let dependentDialects = kernelDialects;
}

#endif // BQUANT_PASSES_TD
