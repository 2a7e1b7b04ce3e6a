add_executable(plant-fault EXCLUDE_FROM_ALL plant-fault.cpp)
target_link_libraries(plant-fault PRIVATE BQuantPipeline)
