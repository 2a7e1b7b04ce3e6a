//===- BQuantDialect.td - The bquant dialect ---------------*- tablegen -*-===//

#ifndef BQUANT_DIALECT_TD
#define BQUANT_DIALECT_TD

include "mlir/IR/OpBase.td"

def BQuant_Dialect : Dialect {
  let name = "bquant";
  let cppNamespace = "::bquant";
  let summary = "Block-quantized tensors and their products";
  let description = [{
    A *block* is the unit of storage, a *group* is the elements that share a
    scale, a *field* is a run of bits and a *plane* is one buffer of a tensor.
    Weights have M *rows* of K elements; activations have N *columns* (tokens).

    Two sizes *agree* if they are equal or either is `?`. Dynamic sizes must
    be equal at run time. Sums and products of scales are f32 or exact integers.

    The arguments and results of a function may carry these attributes:

    | Attribute | Meaning |
    |---|---|
    | `bquant.name = "a"` | The operand's name in tools and generated headers. |
    | `bquant.dims = ["L", "M", "K"]` | A name for each dimension, or `""` for none. Dimensions of one name have one size. |
    | `bquant.tensor = "blk.0.ffn_up.weight"` | The checkpoint tensor that an argument is bound to. A format of several planes takes a dictionary by plane. |
    | `bquant.strides = strided<[?, 8192, 1]>` | For a dense tensor, the stride of each dimension in elements. For a quantized one, the stride in bytes of each dimension but the last; a format of several planes takes a dictionary by plane, in which dense planes may be left out. `?` is given at run time. |
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let hasNonDefaultDestructor = 1;
  let extraClassDeclaration = [{
    BuiltinLibrary &getLibrary() { return *library; }

  private:
    void registerAttributesAndTypes();

    std::unique_ptr<BuiltinLibrary> library;
  }];
}

class BQuant_Op<string mnemonic, list<Trait> traits = []>
    : Op<BQuant_Dialect, mnemonic, traits>;

#endif // BQUANT_DIALECT_TD
