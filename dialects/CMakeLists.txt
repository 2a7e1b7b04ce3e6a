set(generated ${PROJECT_BINARY_DIR}/include/bquant)
file(MAKE_DIRECTORY ${generated}/IR ${generated}/GpuIR ${generated}/Transforms)

# Generates include/bquant/`output` from `source`, with the flags in ARGN.
macro(bquant_tablegen source output)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(../include/bquant/${output} ${ARGN})
endmacro()

bquant_tablegen(BQuantDialect.td IR/Dialect.h.inc -gen-dialect-decls)
bquant_tablegen(BQuantDialect.td IR/Dialect.cpp.inc -gen-dialect-defs)
bquant_tablegen(BQuantAttributes.td IR/Attributes.h.inc -gen-attrdef-decls)
bquant_tablegen(BQuantSchedule.td IR/ScheduleAttr.h.inc -gen-attrdef-decls)
bquant_tablegen(BQuant.td IR/Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=bquant)
bquant_tablegen(BQuantTypes.td IR/Types.h.inc -gen-typedef-decls)
bquant_tablegen(BQuantTypes.td IR/Types.cpp.inc -gen-typedef-defs)
bquant_tablegen(BQuantOps.td IR/Ops.h.inc -gen-op-decls)
bquant_tablegen(BQuantOps.td IR/Ops.cpp.inc -gen-op-defs)
bquant_tablegen(BQuantPasses.td Transforms/Passes.h.inc -gen-pass-decls -name BQuant)
add_public_tablegen_target(BQuantIncGen)

set(TABLEGEN_OUTPUT "")
bquant_tablegen(BQuantGpu.td GpuIR/Dialect.h.inc -gen-dialect-decls)
bquant_tablegen(BQuantGpu.td GpuIR/Dialect.cpp.inc -gen-dialect-defs)
bquant_tablegen(BQuantGpu.td GpuIR/Ops.h.inc -gen-op-decls)
bquant_tablegen(BQuantGpu.td GpuIR/Ops.cpp.inc -gen-op-defs)
add_public_tablegen_target(BQuantGpuIncGen)

# The built-in library, as one string literal per file.
file(GLOB library CONFIGURE_DEPENDS formats/*.mlir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
set(literals "")
foreach(path ${library})
  file(READ ${path} text)
  string(APPEND literals "R\"mlir(${text})mlir\",\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/IR/Library.inc CONTENT "@literals@" @ONLY)

# The pages of docs/reference. A test compares them with those that are committed.
set(TABLEGEN_OUTPUT "")
set(reference ${CMAKE_CURRENT_BINARY_DIR}/reference)
file(MAKE_DIRECTORY ${reference})
macro(bquant_document source page)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(reference/${page} ${ARGN})
endmacro()
bquant_document(BQuant.td bquant.md -gen-dialect-doc -dialect=bquant)
bquant_document(BQuantGpu.td bquant_gpu.md -gen-dialect-doc -dialect=bquant_gpu)
bquant_document(BQuantPasses.td passes.md -gen-pass-doc)
add_custom_target(reference DEPENDS ${TABLEGEN_OUTPUT})
add_custom_target(update-reference
  COMMAND ${CMAKE_COMMAND} -E copy ${TABLEGEN_OUTPUT} ${PROJECT_SOURCE_DIR}/docs/reference
  DEPENDS reference VERBATIM)
