//===- BQuantTypes.td - The quantized tensor type ----------*- tablegen -*-===//

#ifndef BQUANT_TYPES_TD
#define BQUANT_TYPES_TD

include "BQuantDialect.td"
include "mlir/IR/AttrTypeBase.td"

def BQuant_QuantizedTensorType : TypeDef<BQuant_Dialect, "QuantizedTensor"> {
  let mnemonic = "tensor";
  let summary = "quantized tensor";
  let description = [{
    Up to two batch dimensions, then rows, then K elements to a row, stored in
    blocks along K. K is a multiple of the format's block. Any size may be `?`.
    The format is a built-in name or a `#bquant.format`. Each plane is one
    buffer, row-major unless it is given a layout, by name or as an attribute.

    ```mlir
    !bquant.tensor<4096x4096, q4_K>
    !bquant.tensor<?x?x?, nvfp4, scales = swizzle_128x4>
    ```
  }];
  let parameters = (ins
    ArrayRefParameter<"int64_t", "sizes in elements">:$shape,
    TypeParameter<"::bquant::FormatAttr", "the format">:$formatAttr,
    ArrayRefParameter<"::bquant::LayoutAttr", "one per plane">:$layoutAttrs);
  let builders = [
    // Every plane is row-major.
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<int64_t>":$shape,
                                        "::bquant::FormatAttr":$format), [{
      ::mlir::MLIRContext *context = format.getContext();
      ::llvm::SmallVector<LayoutAttr> layouts(
          format.getFormat().planes.size(), LayoutAttr::get(context, Layout()));
      return $_get(context, shape, format, layouts);
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    const Format &getFormat() const { return getFormatAttr().getFormat(); }
    const Layout &getLayout(unsigned plane) const {
      return getLayoutAttrs()[plane].getLayout();
    }
    unsigned getNumPlanes() const { return getLayoutAttrs().size(); }

    int64_t getRank() const { return getShape().size(); }
    int64_t getDimSize(unsigned dim) const { return getShape()[dim]; }
    bool isDynamicDim(unsigned dim) const {
      return ::mlir::ShapedType::isDynamic(getDimSize(dim));
    }
    bool hasStaticShape() const {
      return !::mlir::ShapedType::isDynamicShape(getShape());
    }
    ::llvm::ArrayRef<int64_t> getBatchShape() const {
      return getShape().drop_back(2);
    }
    int64_t getRows() const { return getDimSize(getRank() - 2); }
    /// K, the elements of a row.
    int64_t getDepth() const { return getShape().back(); }

    QuantizedTensorType withShape(::llvm::ArrayRef<int64_t> shape) const {
      return get(getContext(), shape, getFormatAttr(), getLayoutAttrs());
    }
    QuantizedTensorType withLayout(unsigned plane, LayoutAttr layout) const;
  }];
}

#endif // BQUANT_TYPES_TD
