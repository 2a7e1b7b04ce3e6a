bquant_add_library(BQuantRuntime ${CMAKE_DL_LIBS})
target_sources(BQuantRuntime PRIVATE launcher.c)
