bquant_add_library(BQuantRuntime ${CMAKE_DL_LIBS})
