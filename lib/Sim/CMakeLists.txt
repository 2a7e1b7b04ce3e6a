bquant_add_library(BQuantSim)
target_include_directories(BQuantSim PRIVATE .)
# Most tests run on the simulator, so it is optimized in every build. Its
# arithmetic must round exactly where the source says.
target_compile_options(BQuantSim PRIVATE -O2 -ffp-contract=off -fno-math-errno
                                         -fno-trapping-math)
