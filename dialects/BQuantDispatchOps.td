//===- BQuantDispatchOps.td - Ops that share a kernel ------*- tablegen -*-===//

#ifndef BQUANT_DISPATCH_OPS_TD
#define BQUANT_DISPATCH_OPS_TD

include "BQuantTypes.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def BQuant_Bytes : MemRefRankOf<[I8], [1]>;
def BQuant_AnyTensor : AnyTypeOf<[AnyRankedTensor, BQuant_QuantizedTensorType]>;

def BQuant_ProductOp : BQuant_Op<"product", [
    AttrSizedOperandSegments, NoTerminator, SingleBlock,
    HasParent<"::mlir::func::FuncOp">,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmBlockArgumentNames"]>]> {
  let summary = "Products that run in one kernel, with what comes before and after";
  let description = [{
    A *dispatch*: its operands and results are in memory, and its regions are
    computed on the way, from values of the function.

    The prologue yields the activations, dense or quantized, and then any expert
    ids. Each of the weights, of which there are one or two, is multiplied with
    them as in `bquant.matmul`. The epilogue gets each one's f32 sums, and yields
    the results. Counting in row-major order, element n of a result may read
    element n of the sums. With one weight it may also read one other row, at a
    fixed distance, as RoPE does. With ids it may instead reduce over the slots.

    A dispatch that is `beside` reads nothing from those before it, back to the
    first that is not. Such a *team* becomes one kernel, whose blocks they divide.

    ```mlir
    %y = bquant.product %w : !bquant.tensor<64x256, q4_K> -> tensor<1x64xf32>
    prologue {
      %q = bquant.quantize %x : tensor<1x256xf32> to !bquant.tensor<1x256, q8>
      bquant.yield %q : !bquant.tensor<1x256, q8>
    } epilogue {
    ^bb0(%sums: tensor<1x64xf32>):
      %sum = arith.addf %sums, %residual : tensor<1x64xf32>
      bquant.yield %sum : tensor<1x64xf32>
    }
    ```

    It takes the attributes of a `bquant.matmul`. `bquant-expand-variants` adds a
    third region, `kernels`. In a launcher, it writes `into` buffers and has no
    results.
  }];
  let arguments = (ins Variadic<BQuant_QuantizedTensorType>:$weights,
                       Variadic<BQuant_Bytes>:$buffers, UnitAttr:$beside);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$prologue, SizedRegion<1>:$epilogue,
                        MaxSizedRegion<1>:$kernels);
  let assemblyFormat = [{
    (`beside` $beside^)? $weights (`into` `(` $buffers^ `:` type($buffers) `)`)? attr-dict
    `:` qualified(type($weights)) (`->` type($results)^)? `\n` ``
    `prologue` $prologue `epilogue` $epilogue (`kernels` $kernels^)?
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getInput();
    /// Null unless they choose the matrices.
    ::mlir::Value getIds();
    ::mlir::Block::BlockArgListType getSums() {
      return getEpilogue().getArguments();
    }
    /// What the epilogue yields.
    ::mlir::OperandRange getOutputs();
  }];
}

def BQuant_MapOp : BQuant_Op<"map", [HasParent<"::mlir::func::FuncOp">]> {
  let summary = "Computes tensors, each element or block on its own";
  let description = [{
    The *dispatch* for all that is no product. One thread computes an element of a
    yielded tensor, or a block if that is quantized, from values of the function.
    The other tensors of the body never reach global memory, though a block of
    threads shares the reductions of a row. To yield a value of the function is to
    copy it.

    Any dispatch may yield a `tensor.insert_slice` or `tensor.scatter` into another's
    result that has no other use. The two then share a buffer, and only the
    inserted elements are written.

    ```mlir
    %y = bquant.map -> tensor<8x64xf32> {
      %square = arith.mulf %x, %x : tensor<8x64xf32>
      %root = math.sqrt %square : tensor<8x64xf32>
      bquant.yield %root : tensor<8x64xf32>
    }
    ```

    In a launcher, it writes `into` a buffer for each plane and has no result.
  }];
  let arguments = (ins Variadic<BQuant_Bytes>:$buffers, UnitAttr:$beside);
  let results = (outs Variadic<BQuant_AnyTensor>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    (`beside` $beside^)? (`into` `(` $buffers^ `:` type($buffers) `)`)? (`->` type($results)^)?
    attr-dict-with-keyword $body
  }];
  let hasRegionVerifier = 1;
}

def BQuant_YieldOp : BQuant_Op<"yield", [
    Pure, Terminator, ParentOneOf<["ProductOp", "MapOp"]>]> {
  let summary = "Ends a region of a dispatch";
  let arguments = (ins Variadic<BQuant_AnyTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def BQuant_ViewOp : BQuant_Op<"view", [
    AttrSizedOperandSegments, HasParent<"::mlir::func::FuncOp">]> {
  let summary = "The tensor that some buffers of a launcher hold";
  let description = [{
    There is a buffer for each plane, and a size for each `?`. The strides of a
    call's buffer are those in `bquant.buffers`; a tensor in the workspace has no
    gaps.

    ```mlir
    %x = bquant.view %buffer sizes(%n) : memref<?xi8> to tensor<?x256xf32>
    ```
  }];
  let arguments = (ins Arg<Variadic<BQuant_Bytes>, "", [MemRead]>:$buffers,
                       Variadic<Index>:$sizes);
  let results = (outs BQuant_AnyTensor:$result);
  let assemblyFormat = [{
    $buffers (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($buffers) `to` type($result)
  }];
  let hasVerifier = 1;
}

#endif // BQUANT_DISPATCH_OPS_TD
