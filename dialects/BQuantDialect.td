//===- BQuantDialect.td - The bquant dialect ---------------*- tablegen -*-===//

#ifndef BQUANT_DIALECT_TD
#define BQUANT_DIALECT_TD

include "mlir/IR/OpBase.td"

def BQuant_Dialect : Dialect {
  let name = "bquant";
  let cppNamespace = "::bquant";
  let summary = "Block-quantized tensors and their products";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class BQuant_Op<string mnemonic, list<Trait> traits = []>
    : Op<BQuant_Dialect, mnemonic, traits>;

#endif // BQUANT_DIALECT_TD
