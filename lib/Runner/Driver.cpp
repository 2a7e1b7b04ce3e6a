//===- Driver.cpp - The CUDA driver, loaded at run time -------------------===//

#include "Driver.h"

#include <dlfcn.h>

using namespace llvm;

namespace bquant {

Expected<Driver> Driver::open() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library)
    return createStringError(Twine("there is no CUDA driver: ") + dlerror());
  Driver driver;
  const char *missing = nullptr;
  auto find = [&]<typename Pointer>(Pointer &function, const char *name) {
    function = reinterpret_cast<Pointer>(dlsym(library, name));
    missing = function ? missing : name;
  };
#define BQUANT_QUOTE(name) #name
#define BQUANT_FIND(name) find(driver.name, BQUANT_QUOTE(name));
  BQUANT_DRIVER_FUNCTIONS(BQUANT_FIND)
  find(driver.getElapsedTime, "cuEventElapsedTime");
  if (missing)
    return createStringError(Twine("the CUDA driver lacks ") + missing);
  if (Error error = driver.check(driver.cuInit(0), "starting the CUDA driver"))
    return error;
  return driver;
}

Error Driver::check(CUresult result, const Twine &doing) const {
  if (result == CUDA_SUCCESS)
    return Error::success();
  const char *text = nullptr;
  cuGetErrorString(result, &text);
  return createStringError(doing + ": " + (text ? text : "unknown error"));
}

} // namespace bquant
