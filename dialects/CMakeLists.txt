set(generated ${PROJECT_BINARY_DIR}/include/bquant)

# Generates include/bquant/`output` from `source`, with the flags in ARGN.
macro(bquant_tablegen source output)
  get_filename_component(folder ${generated}/${output} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(../include/bquant/${output} ${ARGN})
endmacro()

# Both halves of one kind of definition, as `name`.h.inc and `name`.cpp.inc.
macro(bquant_generate source name kind)
  bquant_tablegen(${source} ${name}.h.inc -gen-${kind}-decls ${ARGN})
  bquant_tablegen(${source} ${name}.cpp.inc -gen-${kind}-defs ${ARGN})
endmacro()

set(ir Dialect/BQuant/IR)
bquant_generate(BQuantDialect.td ${ir}/Dialect dialect)
bquant_tablegen(BQuantAttributes.td ${ir}/Attributes.h.inc -gen-attrdef-decls)
bquant_tablegen(BQuantSchedule.td ${ir}/ScheduleAttr.h.inc -gen-attrdef-decls)
bquant_tablegen(BQuant.td ${ir}/Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=bquant)
bquant_generate(BQuantTypes.td ${ir}/Types typedef)
bquant_generate(BQuantOps.td ${ir}/Ops op)
bquant_generate(BQuantDispatchOps.td ${ir}/DispatchOps op)

bquant_generate(BQuantTile.td Dialect/Tile/IR/Dialect dialect)
bquant_generate(BQuantTile.td Dialect/Tile/IR/Types typedef -typedefs-dialect=bquant_tile)
bquant_generate(BQuantTile.td Dialect/Tile/IR/Ops op)

bquant_generate(BQuantGpu.td Dialect/Gpu/IR/Dialect dialect)
bquant_generate(BQuantGpu.td Dialect/Gpu/IR/Ops op)

bquant_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name BQuant)
add_public_tablegen_target(BQuantIncGen)

# Writes the files that match `pattern` to `output`, as one string literal each.
function(bquant_embed pattern output)
  file(GLOB library CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${library})
  set(literals "")
  foreach(path ${library})
    file(READ ${path} text)
    string(APPEND literals "R\"embedded(${text})embedded\",\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/${output} CONTENT "@literals@" @ONLY)
endfunction()
bquant_embed(formats/*.mlir ${ir}/Library.inc)
bquant_embed(schemes/*.yaml Import/Schemes.inc)

# The pages of docs/reference. A test compares them with those that are committed.
set(TABLEGEN_OUTPUT "")
set(reference ${CMAKE_CURRENT_BINARY_DIR}/reference)
file(MAKE_DIRECTORY ${reference})
macro(bquant_document source page)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(reference/${page} ${ARGN})
endmacro()
bquant_document(BQuant.td bquant.md -gen-dialect-doc -dialect=bquant)
bquant_document(BQuantTile.td bquant_tile.md -gen-dialect-doc -dialect=bquant_tile)
bquant_document(BQuantGpu.td bquant_gpu.md -gen-dialect-doc -dialect=bquant_gpu)
bquant_document(Passes.td passes.md -gen-pass-doc)
add_custom_target(reference DEPENDS ${TABLEGEN_OUTPUT})
add_custom_target(update-reference
  COMMAND ${CMAKE_COMMAND} -E copy ${TABLEGEN_OUTPUT} ${PROJECT_SOURCE_DIR}/docs/reference
  DEPENDS reference VERBATIM)
