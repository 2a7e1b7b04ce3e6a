// RUN: quant-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'bquant.stride' of argument 0 is unknown; there are bquant.name, bquant.dims, bquant.tensor and bquant.strides}}
func.func private @f(tensor<4x8xf32> {bquant.stride = 1})

// -----

// expected-error @+1 {{'bquant.name' of argument 0 must be a string that is not empty}}
func.func private @f(tensor<4x8xf32> {bquant.name = ""})

// -----

// expected-error @+1 {{'bquant.name' of result 0 is also that of argument 0}}
func.func private @f(tensor<4x8xf32> {bquant.name = "a"}) -> (tensor<4x8xf32> {bquant.name = "a"})

// -----

// expected-error @+1 {{'bquant.dims' of argument 0 needs a ranked tensor}}
func.func private @f(f32 {bquant.dims = []})

// -----

// expected-error @+1 {{must be a list of 2 strings, one for each dimension}}
func.func private @f(tensor<4x8xf32> {bquant.dims = ["M"]})

// -----

// expected-error @+1 {{must be a list of 2 strings, one for each dimension}}
func.func private @f(tensor<4x8xf32> {bquant.dims = ["M", 8]})

// -----

// expected-error @+1 {{'bquant.dims' of result 0 gives "M" the size 5, but it is 4 in argument 0}}
func.func private @f(tensor<4x8xf32> {bquant.dims = ["M", "K"]}) -> (tensor<5xf32> {bquant.dims = ["M"]})

// -----

// expected-error @+1 {{'bquant.tensor' of argument 0 must be a string that is not empty}}
func.func private @f(tensor<4x8xf32> {bquant.tensor = 1})

// -----

// expected-error @+1 {{is for arguments only}}
func.func private @f() -> (tensor<4x8xf32> {bquant.tensor = "a"})

// -----

// expected-error @+1 {{must be a dictionary by plane: 'codes', 'scales'}}
func.func private @f(!bquant.tensor<8x32, nvfp4> {bquant.tensor = "a"})

// -----

// expected-error @+1 {{lacks plane 'scales'}}
func.func private @f(!bquant.tensor<8x32, nvfp4> {bquant.tensor = {codes = "a"}})

// -----

// expected-error @+1 {{names plane 'data', but the format has only 'codes', 'scales'}}
func.func private @f(!bquant.tensor<8x32, nvfp4> {bquant.strides = {data = strided<[16]>}})

// -----

// expected-error @+1 {{must be strided<[...]> with 2 strides and no offset}}
func.func private @f(tensor<4x8xf32> {bquant.strides = strided<[8]>})

// -----

// expected-error @+1 {{with 2 strides and no offset}}
func.func private @f(tensor<4x8xf32> {bquant.strides = strided<[8, 1], offset: 4>})

// -----

// expected-error @+1 {{has a stride of -8, outside 0 to}}
func.func private @f(tensor<4x8xf32> {bquant.strides = strided<[-8, 1]>})

// -----

// expected-error @+1 {{has a stride of 4611686018427387904, outside 0 to}}
func.func private @f(tensor<4x8xf32> {bquant.strides = strided<[4611686018427387904, 1]>})

// -----

// expected-error @+1 {{has a stride of 0, outside 1 to}}
func.func private @f() -> (tensor<4x8xf32> {bquant.strides = strided<[0, 1]>})

// -----

// expected-error @+1 {{has a row stride of 16, but a row of plane 'data' has 18 bytes}}
func.func private @f(!bquant.tensor<8x32, q4_0> {bquant.strides = strided<[16]>})

// -----

// expected-error @+1 {{has a row stride of 4, but a row of tiles of plane 'scales' has 512 bytes}}
func.func private @f(!bquant.tensor<8x32, nvfp4, scales = swizzle_128x4> {bquant.strides = {scales = strided<[4]>}})
