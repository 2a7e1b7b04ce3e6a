//===- BQuantAttributes.td - Formats and layouts -----------*- tablegen -*-===//

#ifndef BQUANT_ATTRIBUTES_TD
#define BQUANT_ATTRIBUTES_TD

include "BQuantDialect.td"
include "mlir/IR/AttrTypeBase.td"

// A plain struct that the context owns and hands out by reference.
class BQuant_StructParameter<string type, string summary>
    : AttrParameter<type, summary, "const " # type # " &">;

def BQuant_FormatAttr : AttrDef<BQuant_Dialect, "Format"> {
  let mnemonic = "format";
  let summary = "How the bits of one block stand for numbers";
  let description = [{
    Element `i` of a block, in group `g = i floordiv group`, has the value
    `scale(g) * code(i) + offset(g)`.

    ```mlir
    #q4_0 = #bquant.format<name = "q4_0", block = 32,
      plane data = 18 bytes,
      scale(g) = f16(data, byte 0),
      code(i) = u4(data, byte 2 + i mod 16, bit 4 * (i floordiv 16)) - 8>
    ```

    `block`, one plane and `code` are required. `group` divides `block` and
    defaults to it. `name` is for people and decides nothing. Planes and tables
    come before their first use. Every field lies inside its plane, every
    lookup inside its table and every integer within 32 bits, for all indices
    and all stored bits. [Formats](../formats.md) has the terms and the limits.
  }];
  let parameters = (ins
    BQuant_StructParameter<"::bquant::Format", "the description">:$format);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def BQuant_LayoutAttr : AttrDef<BQuant_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Where the blocks of one plane lie";
  let description = [{
    A *cell* is one block's bytes in a plane. Each matrix of cells is padded to
    whole tiles, which follow each other row by row. `order` gives the place of
    a cell in its tile, and a tile stores as many cells as the largest place
    plus one. Padding may hold anything. Several cells may share a place, as
    the rows under one FP8 block scale do; ops cannot write such a plane.

    ```mlir
    #swizzle_128x4 = #bquant.layout<tile = 128 x 4,
      order(row, col) = (row mod 32) * 16 + (row floordiv 32) * 4 + col>
    ```

    `order` defaults to row-major within the tile, so `tile = 1 x 1` alone is
    the plain row-major layout.
  }];
  let parameters = (ins
    BQuant_StructParameter<"::bquant::Layout", "the description">:$layout);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

#endif // BQUANT_ATTRIBUTES_TD
