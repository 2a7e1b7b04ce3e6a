//===- Plugin.cpp - The dialects and passes, for mlir-opt -----------------===//

#include "bquant/Pipeline/Compiler.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "bquant", LLVM_VERSION_STRING,
          [](mlir::DialectRegistry *registry) {
            bquant::registerDialects(*registry);
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "bquant", LLVM_VERSION_STRING,
          bquant::registerPasses};
}
