set(generated ${PROJECT_BINARY_DIR}/include/bquant)
file(MAKE_DIRECTORY ${generated}/IR ${generated}/Transforms)

# Generates include/bquant/`output` from `source`, with the flags in ARGN.
macro(bquant_tablegen source output)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(../include/bquant/${output} ${ARGN})
endmacro()

bquant_tablegen(BQuantDialect.td IR/Dialect.h.inc -gen-dialect-decls)
bquant_tablegen(BQuantDialect.td IR/Dialect.cpp.inc -gen-dialect-defs)
bquant_tablegen(BQuantAttributes.td IR/Attributes.h.inc -gen-attrdef-decls)
bquant_tablegen(BQuant.td IR/Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=bquant)
bquant_tablegen(BQuantTypes.td IR/Types.h.inc -gen-typedef-decls)
bquant_tablegen(BQuantTypes.td IR/Types.cpp.inc -gen-typedef-defs)
bquant_tablegen(BQuantOps.td IR/Ops.h.inc -gen-op-decls)
bquant_tablegen(BQuantOps.td IR/Ops.cpp.inc -gen-op-defs)
add_public_tablegen_target(BQuantIncGen)

# The built-in library, as one string literal per file.
file(GLOB library CONFIGURE_DEPENDS formats/*.mlir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
set(literals "")
foreach(path ${library})
  file(READ ${path} text)
  string(APPEND literals "R\"mlir(${text})mlir\",\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/IR/Library.inc CONTENT "@literals@" @ONLY)
